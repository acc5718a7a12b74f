// A run that began under an earlier release's defaults continues under them.

#include <regex>

#include "tests/support/mae.h"
#include "trainer/config/recipe/legacy_defaults.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/settings/saved_config.h"

namespace tst_former_defaults {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestFormerDefaults : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachDiffersFromTodaysDefault() {
        int count = 0;
        for (const Schema& schema : recipeCatalog()) {
            for (const Setting& setting : schema.settings) {
                const std::optional<Value> former = legacyDefault(schema, setting);
                QVERIFY2(!former || former != setting.parse(setting.defaultValue.value()),
                         setting.key.c_str());
                count += former ? 1 : 0;
            }
        }
        QVERIFY(count > 0);
    }

    void aRunKeepsItsFourLoaderThreads() {
        const Scratch scratch;
        scratch.write("config.yaml", maeConfig({"data.workers=4"}).toYaml());
        scratch.write("status.json", "{}");
        QCOMPARE(withDefaultsOf(RunFolder(scratch.path()), maeConfig({})).integer("data.workers"), 4);
    }

    void aContinuedRunKeepsThem() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        trainDemo(run, {"train.steps=1", "cache.variants=16", "data.short_clips=shrink"});
        const fs::path checkpoint = run.checkpoint(1);
        const Manifest manifest = readManifest(checkpoint);
        for (const fs::path& file : {run.config(), checkpoint / "config.yaml"})  // the key did not exist
            writeAtomically(file, std::regex_replace(readText(file), std::regex("\n  text: [^\n]*"), ""));
        fs::remove(checkpoint / "manifest.json");
        finalizeCheckpoint(checkpoint, manifest);

        writeAtomically(run.config(), std::regex_replace(readText(run.config()), std::regex("\n"), "\r"));
        const Scratch elsewhere;
        QCOMPARE(engine({"branch", run.root(), "--run-dir", elsewhere.path()}).status, 0);
        VERIFY_CONTAINS(readText(elsewhere / "config.yaml"), "as_given");

        const Outcome outcome = engine(demoArguments("train", run.root(), {"train.steps=2"}));
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        const std::string recorded = readText(run.checkpoint(2) / "config.yaml");
        VERIFY_CONTAINS(recorded, "variants: 16");
        VERIFY_CONTAINS(recorded, "as_given");
        VERIFY_CONTAINS(recorded, "shrink");
    }
};

REGISTER_TEST(TestFormerDefaults)

}  // namespace tst_former_defaults

#include "tst_former_defaults.moc"
