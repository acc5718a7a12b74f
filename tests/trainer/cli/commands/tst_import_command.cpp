// Where `import` writes the config and its list of sources.

#include "tests/support/ranks.h"

namespace tst_import_command {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestImportCommand : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesTheListBesideTheConfig() {
        const Scratch scratch;
        scratch.write("theirs/data.toml", "[[datasets]]\nimage_directory = '/a'\nnum_repeats = 2\n");
        scratch.write("ours/taken.yaml", "mine");
        const auto import = [&](TextList options) {
            options.insert(options.begin(), {"import", "theirs/data.toml"});
            return runProgram(enginePath(), options, scratch.path());
        };

        const Outcome printed = import({});
        VERIFY_EXIT(printed, 0);
        VERIFY_CONTAINS(printed.out, (scratch / "data-sources.csv").string());
        QCOMPARE(readText(scratch / "data-sources.csv"), "path,repeats\n/a,2\n");

        const Outcome written = import({"--out", "ours/job.yaml"});
        VERIFY_EXIT(written, 0);
        QCOMPARE(written.out, "");
        VERIFY_CONTAINS(readText(scratch / "ours/job.yaml"), (scratch / "ours/job-sources.csv").string());
        QVERIFY(fs::exists(scratch / "ours/job-sources.csv"));

        const Outcome refused = import({"--out", "ours/taken.yaml"});
        VERIFY_EXIT(refused, 2);
        QCOMPARE(readText(scratch / "ours/taken.yaml"), "mine");
        QVERIFY(!fs::exists(scratch / "ours/taken-sources.csv"));
    }
};

REGISTER_TEST(TestImportCommand)

}  // namespace tst_import_command

#include "tst_import_command.moc"
