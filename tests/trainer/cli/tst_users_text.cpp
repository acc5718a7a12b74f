// Users' text on its way to a terminal, or into a name.

#include "tests/support/ranks.h"
#include "trainer/base/json.h"
#include "trainer/jobs/scripts/job_script.h"

namespace tst_users_text {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Sets a terminal's title, and then clears its screen by a C1 code.
constexpr const char* hostile = "a\x1b]0;title\a\u009b2J";

bool isTame(const std::string& text) {
    return text.find("title") != std::string::npos && text.find_first_of("\x1b\a\x9b") == std::string::npos;
}

}  // namespace

#define VERIFY_TAME(text)                                                                                    \
    do {                                                                                                     \
        const std::string& shown_ = (text);                                                                  \
        QVERIFY2(isTame(shown_), qPrintable(QString(QByteArray(shown_.c_str()).toPercentEncoding(" \n/")))); \
    } while (false)

class TestUsersText : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string name_ = hostile;
    std::string clips_;

private Q_SLOTS:
    void initTestCase() {
        clips_ = copyClips(scratch_, name_, hostile);
        scratch_.write(fs::path(name_) / "broken\nleft out.mp4", "no video");
        QCOMPARE(engine({"queue", "pause"}).status, 0);
    }

    void scanSpellsOutControlCodes() {
        const std::string text = engine({"scan", scratch_ / name_}).out;
        VERIFY_TAME(text);
        VERIFY_CONTAINS(text, R"(a\x1b]0;title\x07\u009b2J/broken\x0aleft out.mp4)");
        const std::string json = engine({"scan", scratch_ / name_, "--json"}).out;
        VERIFY_TAME(json);
        QCOMPARE(Json::parse(json)["clips"][0]["path"].get<std::string>(),
                 (scratch_ / name_ / "0000.mp4").string());
    }

    void soDoJobScriptsAndTheQueue() {
        const Outcome job = engine(demoArguments("job", scratch_ / name_ / "run", {clips_ + "/absent"}));
        VERIFY_TAME(job.out);
        VERIFY_TAME(job.err);

        const Scratch runs;
        const Outcome added = engine(joined({"queue"}, demoArguments("add", runs / name_)));
        VERIFY_CONTAINS(added.out, name_);  // for a program, which needs the very name
        const std::string typed =
            fmt::format("{} queue add {} --run-dir {}", shellQuote(enginePath().string()),
                        shellQuote(runs.write("a.yaml", quickDemo().toYaml()).string()),
                        shellQuote((runs / (name_ + "2")).string()));
        VERIFY_TAME(runProgram("script", {"--quiet", "--command", typed, "/dev/null"}).out);
        VERIFY_TAME(engine({"queue", "list"}).out);
        VERIFY_TAME(engine({"queue", "list", "--json"}).out);
    }

    void soDoWarningsErrorsAndTheLog() {
        const RunFolder run(scratch_ / "run");
        VERIFY_TAME(engine(demoArguments("train", run.root(), {clips_, "train.steps=1"})).err);
        VERIFY_TAME(readText(run.log()));
        VERIFY_TAME(engine(joined(demoArguments("check", scratch_ / "new", {clips_}), {"--quick"})).err);
        VERIFY_TAME(
            engine(joined(demoArguments("check", scratch_ / "new", {clips_}), {"--quick", "--json"})).out);
        VERIFY_TAME(engine({"check", scratch_ / name_ / "absent.yaml"}).err);
        VERIFY_TAME(engine({"scan", "a", name_}).err);
    }

    void aSweepsRunsAreNamedInAnyScript() {
        const fs::path config = scratch_.write("a.yaml", quickDemo().toYaml());
        const Outcome added =
            engine({"queue", "add", config, "--sweep", "data.trigger_word=猫,собака,café,!,x y,x/y"});
        for (const std::string label : {"猫", "собака", "café", "4", "x_y", "x_y-6"})
            VERIFY_CONTAINS(added.out, "/a-trigger_word-" + label + "-2");
    }
};

REGISTER_TEST(TestUsersText)

}  // namespace tst_users_text

#include "tst_users_text.moc"
