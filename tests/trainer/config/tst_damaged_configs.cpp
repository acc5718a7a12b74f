#include "tests/support/mutation.h"
#include "tests/support/testing.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml/document.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_damaged_configs {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestDamagedConfigs : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aStrayCommaIsAProblem() {
        for (const char* yaml : {",", "{recipe: text2video},\n", "recipe: text2video\n---\n,"})
            VERIFY_CONTAINS(parseConfig(recipeCatalog(), yaml, "a").problems.at(0).text(), "not valid YAML");
    }

    void aKeyWithoutAColonCannotBeEdited() {
        VERIFY_CONTAINS(complaint([] { withSetting("? seed\n", "seed", "1"); }), "edit it as YAML");
    }

    void aliasesDoNotMultiplyTheWork() {
        const std::string list = "&a [" + QByteArray("*a, ").repeated(300).toStdString() + "x]";
        QCOMPARE(withSetting("seed: " + list + "\n", "seed", "1"), "seed: &a 1\n");
    }

    void aMutatedConfigGivesProblemsOrSurvivesARoundTrip() {
        const std::string original = readText(inSource("configs/demo/text2video.yaml"));
        int valid = 0;
        int edited = 0;
        constexpr int trials = 1500;
        for (int trial = 0; trial < trials; ++trial) {
            const std::string yaml = mutated(original, Seed(trial), ":-#&*!|>?,[]{}'\" \t\n");
            const ParsedConfig parsed = parseConfig(recipeCatalog(), yaml, "/a.yaml");
            QCOMPARE(parsed.config.has_value(), parsed.problems.empty());
            std::string changed;
            complaint([&] { changed = withSetting(yaml, "train.steps", "77"); });
            if (!parsed.config) continue;

            ++valid;
            const std::string saved = parsed.config->toYaml();
            QCOMPARE(parseConfig(recipeCatalog(), saved, "/a.yaml").config.value().toYaml(), saved);
            if (changed.empty() || yaml.find('\r') != std::string::npos) continue;
            ++edited;
            auto expected = parsed.entries;
            expected["train.steps"] = "77";
            QVERIFY2(parseConfig(recipeCatalog(), changed, "/a.yaml").entries == expected, yaml.c_str());
        }
        QVERIFY(edited > trials / 10 && valid < trials * 9 / 10);
    }
};

REGISTER_TEST(TestDamagedConfigs)

}  // namespace tst_damaged_configs

#include "tst_damaged_configs.moc"
