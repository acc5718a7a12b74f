// Small inputs that stand for more than any machine holds.

#include "tests/support/ranks.h"
#include "trainer/base/text/strings.h"

namespace tst_limits {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// With 2 GB and 30 s. AddressSanitizer maps more than that for itself.
Outcome capped(const TextList& arguments) {
    const char* memory = qEnvironmentVariableIsSet("ASAN_OPTIONS") ? "--data=unlimited" : "--data=2000000000";
    return runProgram(
        "timeout", joined({"--signal=KILL", "30", "prlimit", "--core=0", memory, enginePath()}, arguments));
}

std::string times(int count, const char* text) {
    return QByteArray(text).repeated(count).toStdString();
}

std::string aliasesOfALongString(int count) {
    return "[&a " + times(400'000, "x") + times(count, ", *a") + "]";
}

std::string demoClip() {
    return demoClips(quickDemo().text("data.path")) / "0000.mp4";
}

}  // namespace

#define VERIFY_REFUSED(arguments, cause)            \
    do {                                            \
        const Outcome outcome_ = capped(arguments); \
        VERIFY_EXIT(outcome_, 2);                   \
        VERIFY_CONTAINS(outcome_.err, cause);       \
    } while (false)

class TestLimits : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void settings_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<TextList>("overrides");
        QTest::addColumn<QString>("cause");
        const TextList devices{"devices=[cpu" + times(999, ", cpu") + "]"};
        const TextList batch{"train.batch_size=65536", "train.accumulate=65536"};
        for (const char* command : {"train", "check", "job"}) {
            QTest::addRow("%s on 1,000 devices", command)
                << command << devices << "devices: lists 1,000 devices";
            QTest::addRow("%s a batch of 2^32", command)
                << command << batch << "a global batch of 4,294,967,296";
        }
        QTest::newRow("a batch that the ranks make too large")
            << "train" << TextList{"devices=[cpu, cpu]", "train.batch_size=16", "train.accumulate=65536"}
            << "2 ranks makes a global batch of 2,097,152";
        QTest::newRow("a clip of 824 GB")
            << "train"
            << TextList{"data.width=8192", "data.height=8192", "data.frames=4096", "data.short_clips=hold"}
            << "data.frames: a batch of 2 clips of 8192×8192×4096";
        QTest::newRow("aliases in --set")
            << "check" << TextList{"preview.prompts=[&a " + times(60'000, "x") + times(20'000, ",*a") + "]"}
            << "aliases repeat too much";
    }
    void settings() {
        QFETCH(QString, command);
        QFETCH(TextList, overrides);
        QFETCH(QString, cause);
        const Scratch scratch;
        VERIFY_REFUSED(demoArguments(command.toStdString(), scratch / "run", overrides), cause.toStdString());
        QVERIFY(!fs::exists(scratch / "run"));
    }

    void ranksThatAreThreadsNeedOpenFiles() {
        const Scratch scratch;
        const auto train = [&](const char* limit, int ranks) {
            const TextList settings{"devices=[cpu" + times(ranks - 1, ", cpu") + "]", "train.steps=1",
                                    "data.frames=1"};
            return runProgram("timeout",
                              joined({"--signal=KILL", "120", "prlimit", "--core=0", limit, enginePath()},
                                     demoArguments("train", scratch / "run", settings)));
        };
        const Outcome refused = train("--nofile=1024:1024", 40);
        VERIFY_EXIT(refused, 2);
        VERIFY_CONTAINS(refused.err, "40 ranks as threads may need 3,840 open files");
        const Outcome raised = train("--nofile=24:1024", 4);
        VERIFY_EXIT(raised, 0);
    }

    void aJobCountsTheRanksOfAllItsNodes() {
        const auto job = [](const TextList& options) {
            return joined(demoArguments("job", "/run", {"train.batch_size=64"}),
                          joined({"--kind", "slurm"}, options));
        };
        VERIFY_REFUSED(job({"--gpus", "1000"}), "--gpus: expected a whole number from 0 to 256");
        VERIFY_REFUSED(job({"--gpus", "8", "--nodes", "65535"}), "a global batch of 33,553,920");
        QCOMPARE(capped(job({"--gpus", "8", "--nodes", "2048"})).status, 0);
    }

    void yaml_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<std::string>("text");
        QTest::addColumn<QString>("cause");
        std::string keys;
        for (int i = 0; i < 60'000; ++i) keys += fmt::format("k{}: 1, ", i);
        const std::string start = "recipe: text2video\npreview:\n  prompts: ";
        QTest::newRow("aliases") << "check" << start + aliasesOfALongString(100'000)
                                 << "aliases repeat too much";
        QTest::newRow("fewer than the values that an import may have")
            << "import" << start + aliasesOfALongString(90'000) << "aliases repeat too much";
        QTest::newRow("a long key above many")
            << "import" << "? " + times(300'000, "x") + "\n: {" + keys + "}\n"
            << "a key is longer than 256 bytes";
        QTest::newRow("unknown keys without end") << "check" << "recipe: text2video\ndata: {" + keys + "}\n"
                                                  << "after 100 problems";
    }
    void yaml() {
        QFETCH(QString, command);
        QFETCH(std::string, text);
        QFETCH(QString, cause);
        const Scratch scratch;
        VERIFY_REFUSED((TextList{command.toStdString(), scratch.write("a.yaml", text)}), cause.toStdString());
    }

    void aMillionRepeatsOfThousandsOfRows() {
        const Scratch scratch;
        const auto list = [&](int rows) {
            return scratch.write(
                "a.csv", "path,caption,repeats\n" + times(rows, (demoClip() + ",a,1000000\n").c_str()));
        };
        VERIFY_REFUSED(demoArguments("train", scratch / "run", {"data.path=" + list(3000).string()}),
                       "an epoch has more than 100,000,000 clips");
        QCOMPARE(capped({"scan", list(100)}).status, 0);
    }

    void listsThatEachNameTheNextThirtyTimes() {
        const Scratch scratch;
        std::string named = demoClip();
        for (int depth = 1; depth <= 8; ++depth)
            named = scratch.write(
                fmt::format("{}.csv", depth),
                fmt::format("path,caption\n{}", times(30, fmt::format("{},a\n", named).c_str())));
        VERIFY_REFUSED((TextList{"scan", named}), "names the same lists or folders so often");
        VERIFY_CONTAINS(capped({"scan", scratch / "3.csv"}).out, "27,000 clips, 0 left out");
    }

    void aSweepCannotOutgrowTheQueue() {
        const Scratch scratch;
        QCOMPARE(capped({"queue", "pause"}).status, 0);
        const auto sweep = [&](int values, int promptLength) {
            std::string seeds = "seed=0";
            for (int seed = 1; seed < values; ++seed) seeds += fmt::format(",{}", seed);
            const Config config = quickDemo({"preview.negative_prompt=" + times(promptLength, "x")});
            return TextList{"queue", "add", scratch.write("a.yaml", config.toYaml()), "--sweep", seeds};
        };
        VERIFY_REFUSED(sweep(100, 700'000), "the queue would be larger than 32 MiB");
        VERIFY_REFUSED(sweep(20'000, 1), "up to 1,000 values");
        VERIFY_CONTAINS(capped({"queue", "list"}).out, "The queue is empty");
    }

    void validationDrawsOfManyClips() {
        const Scratch scratch;
        const fs::path list =
            scratch.write("a.csv", "path,caption\n" + times(20'000, (demoClip() + ",a\n").c_str()));
        VERIFY_REFUSED(demoArguments("train", scratch / "run",
                                     {"validation.path=" + list.string(), "validation.draws=10000"}),
                       "validation.draws: comes to 200,000,000");
    }
};

REGISTER_TEST(TestLimits)

}  // namespace tst_limits

#include "tst_limits.moc"
