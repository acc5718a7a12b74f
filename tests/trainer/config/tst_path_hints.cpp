// Paths as people write them on other systems, wherever a config can have one.

#include "tests/support/imports.h"
#include "trainer/base/io/path_hints.h"

namespace tst_path_hints {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestPathHints : public QObject {
    Q_OBJECT

    Scratch scratch_;

    /// Why a config with `rest`, and otherwise with paths that exist, cannot run.
    std::string refusal(const std::string& rest, const TextList& overrides = {}) const {
        const fs::path file = scratch_.write("job.yaml", "recipe: flow\nmodel: {path: .}\n" + rest);
        return complaint([&] { loadConfig(recipeCatalog(), file, overrides).checkPathsExist(); });
    }

private Q_SLOTS:
    void namesTheCause_data() {
        QTest::addColumn<QString>("written");
        QTest::addColumn<QStringList>("causes");
        const auto row = [](const char* written, const QStringList& causes) {
            QTest::newRow(written) << written << causes;
        };
        const QString windows = "a Windows path";
        const QString quotes = "backslashes in double quotes";
        row(R"(C:\Users\sam\clips)", {windows, "/mnt/c/"});
        row("D:/clips", {windows, "/mnt/d/"});
        row("D://clips", {windows});
        row(R"('"D:\clips"')", {windows});
        row(R"("D:\\clips")", {windows});
        row(R"(\\nas\clips)", {windows, "network share"});
        row(R"("\\nas\clips")", {windows, quotes});
        row(R"("C:\Users\sam\clips")", {windows, quotes});
        row(R"("C:\clips")", {windows, quotes});
        row(R"("D:\train\new")", {windows, quotes, R"(\t became)"});
        row(R"("D:\train\")", {windows, quotes});
        row(R"("clips\new")", {quotes, R"(\n became)"});
        row(R"("clips\New")", {quotes});
        row(R"("clips\dogs")", {quotes});
        row(R"(".\01")", {quotes, R"(\0 became)"});
        row(R"(clips\dogs)", {"write / between"});
        row("$HOME/clips", {"$HOME is not expanded; write ~"});
        row("${DATA}/clips", {"${DATA} is not expanded; write its value"});
        row("/data/$USER/clips", {"$USER is not expanded"});
        row(R"(%USERPROFILE%\clips)", {"%USERPROFILE% is not expanded; write ~"});
        row("'%DATA%/clips'", {"%DATA% is not expanded"});
    }

    void namesTheCause() {
        QFETCH(QString, written);
        QFETCH(QStringList, causes);
        for (const char* before : {"data:\n  path: ", "data: {path: .}\noutput:\n  path: "}) {
            for (const char* after : {"", "\nseed: 1\n"}) {
                const std::string message = refusal(before + written.toStdString() + after);
                for (const QString& cause : causes) VERIFY_CONTAINS(message, cause.toStdString());
                QVERIFY2(message.find('\n') == std::string::npos, message.c_str());
            }
        }
    }

    void coversEveryPathSetting() {
        int count = 0;
        for (const Schema& schema : recipeCatalog()) {
            TextList overrides;
            for (const Setting& setting : schema.settings) {
                if (setting.hasPaths()) overrides.push_back(setting.key + "=$WORK/a");
            }
            const ParsedConfig parsed =
                parseConfig(recipeCatalog(), "recipe: " + schema.recipe, "a.yaml", overrides);
            QVERIFY2(parsed.config, schema.recipe.c_str());
            const std::vector<Problem> problems = parsed.config->missingPaths();
            QCOMPARE(problems.size(), overrides.size());
            for (const Problem& problem : problems) VERIFY_CONTAINS(problem.message, "$WORK is not expanded");
            count += static_cast<int>(problems.size());
        }
        QVERIFY(count > 0);
    }

    void isSaidBesideOtherProblems() {
        const std::string message = refusal("data:\n  path: $HOME/clips\nseed: x\noutput: {path: runs}\n");
        VERIFY_CONTAINS(message, "job.yaml:5: seed: expected");
        VERIFY_CONTAINS(message, "job.yaml:4: data.path: ");
        VERIFY_CONTAINS(message, "$HOME is not expanded");
        QVERIFY(message.find("output.path") == std::string::npos);
    }

    void realNamesAreLeftAlone() {
        for (const std::string name : {"$HOME", R"(a\b)", "C:", "%TEMP%"}) {
            fs::create_directories(scratch_ / "real" / name);
            const std::string path = scratch_ / "real" / name;
            QCOMPARE(refusal("", {"data.path=" + path, "output.path=" + path + "/runs"}), "nothing thrown");
            QCOMPARE(missingPathReason(path + "/gone"), path + "/gone does not exist");
        }
        for (const char* path : {"clips", "/a/12:30/b", "a%20b%20c", "%C3%A9", "5$", "US$ 5", ""})
            QCOMPARE(explainMissingPath(path), "");
    }

    void explainsTheConfigsOwnPath() {
        VERIFY_CONTAINS(complaint([] { loadConfig(recipeCatalog(), "C:Userssamjob.yaml"); }),
                        "a Windows path");
        VERIFY_CONTAINS(complaint([] { importConfig(recipeCatalog(), recipeImporters(), "$HOME/a.yaml"); }),
                        "$HOME is not expanded");
    }

    void explainsAnImportedPath() {
        const std::string theirs = readText(inSource("tests/inputs/animatediff.yaml"));
        const auto with = [&](const std::string& path) {
            return std::string(theirs).replace(theirs.find("base-model"), std::strlen("base-model"), path);
        };
        VERIFY_CONTAINS(Import(with(R"(D:\models\sd)")).result.report(),
                        "was not found; it is a Windows path");
        VERIFY_CONTAINS(Import(with("$HOME/sd")).result.report(), "$HOME is not expanded");
        VERIFY_CONTAINS(complaint([&] { Import(with(R"("D:\models")")); }), "backslashes in double quotes");
    }

    void callsTomlThat() {
        for (const char* text : {"[general]\nresolution = [960, 544]\n", "# a\r\n\r\n[[datasets]]\r\n",
                                 "output_dir = 'runs'\nprompt = \"a: b\"\n"}) {
            const fs::path file = scratch_.write("theirs", text);
            VERIFY_CONTAINS(complaint([&] { loadConfig(recipeCatalog(), file); }), "this is TOML");
            VERIFY_CONTAINS(complaint([&] { importConfig(recipeCatalog(), recipeImporters(), file); }),
                            "is not a training config");
        }
        QVERIFY(refusal("seed = 1\n").find("TOML") == std::string::npos);
    }
};

REGISTER_TEST(TestPathHints)

}  // namespace tst_path_hints

#include "tst_path_hints.moc"
