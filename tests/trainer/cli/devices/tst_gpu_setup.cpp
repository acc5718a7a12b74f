// What the commands do about a GPU that is unusable, too small or not there at all.

#include "tests/support/queues.h"
#include "tests/support/ranks.h"
#include "trainer/cli/devices/assumed_gpus.h"
#include "trainer/cli/doctor/advice.h"
#include "trainer/plan/check_report.h"

namespace tst_gpu_setup {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Outcome engineWith(const TextList& variables, const TextList& arguments) {
    return runProgram("env", joined(joined(variables, {enginePath()}), arguments));
}

TextList wanDemo(const fs::path& run, const TextList& settings) {
    TextList arguments{"train", inSource("configs/demo/wan.yaml"), "--run-dir", run};
    for (const std::string& setting :
         joined({"devices=cuda:0", "train.steps=2", "optimizer.warmup_steps=0", "preview.every=0"}, settings))
        arguments.push_back("--set=" + setting);
    return arguments;
}

}  // namespace

class TestGpuSetup : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void findsTheGpuThatARunCannotHave_data() {
        using doctor::Facts;
        QTest::addColumn<Facts>("facts");
        QTest::addColumn<TextList>("devices");
        QTest::addColumn<std::string>("id");
        const auto row = [](const char* name, Facts facts, const TextList& devices, const std::string& id) {
            facts.libraries.cuda = 13000;
            QTest::newRow(name) << facts << devices << id;
        };
        const doctor::Gpu modern{"RTX 4090", 0, 89};
        const Facts mixed{
            .cards = 2, .driver = {{.cuda = 13000, .gpus = {modern, {"GTX 1080", 0, 61}}}}, .usableGpus = 2};
        const auto hiddenBy = [](const char* value) {
            return Facts{.cards = 1, .driver = {{.cuda = 13000, .error = 100}}, .visibleDevices = value};
        };
        row("no card", {}, {"auto"}, "");
        row("no driver", {.cards = 1}, {"auto"}, "no-driver");
        row("driver 535", {.cards = 1, .driver = {{.cuda = 12020, .gpus = {modern}}}}, {"auto"},
            "driver-too-old");
        row("an old card among all", mixed, {"auto"}, "no-kernels");
        row("an old card by name", mixed, {"CUDA:1"}, "no-kernels");
        row("an old card left out", mixed, {"cuda"}, "");
        row("hidden on purpose", hiddenBy(""), {"auto"}, "");
        row("hidden on purpose, with -1", hiddenBy("-1"), {"auto"}, "");
        row("hidden, but named", hiddenBy(""), {"cuda:0"}, "all-gpus-hidden");
        row("hidden by a wrong number", hiddenBy("3"), {"auto"}, "all-gpus-hidden");
    }

    void findsTheGpuThatARunCannotHave() {
        QFETCH(doctor::Facts, facts);
        QFETCH(TextList, devices);
        const auto problem = doctor::findUnusableGpu(facts, devices);
        QTEST(problem ? problem->id : "", "id");
    }

    void autoIsRefusedBehindAnUnfitDriver() {
        const fs::path driver = enginePath().replace_filename("libmock-driver.so");
        if (!fs::exists(driver)) QSKIP("the mock driver needs CUDA's headers");
        const QueueHome home;
        fs::create_symlink(driver, home / "libcuda.so.1");
        const TextList unfit{"LD_LIBRARY_PATH=" + home.path().string()};
        const fs::path config = home.write("job.yaml", quickDemo({"devices=auto", "train.steps=1"}).toYaml());
        for (const TextList& command : {TextList{"train", config, "--run-dir", home / "run"},
                                        {"check", config},
                                        {"sample", config, "--out", home / "out"},
                                        {"queue", "add", config}}) {
            const Outcome outcome = engineWith(unfit, command);
            VERIFY_EXIT(outcome, 2);
            VERIFY_CONTAINS(outcome.err, "the GPU cannot be used. The driver ");
            VERIFY_CONTAINS(outcome.err, "set devices to cpu");
        }
        QVERIFY(!fs::exists(home / "run") && !fs::exists(home / "out") && queueStates().empty());
        VERIFY_EXIT(engineWith(unfit, {"check", config, "--gpu", "24GB"}), 0);
        VERIFY_EXIT(engineWith(unfit, {"train", config, "--run-dir", home / "run", "--set", "devices=cpu"}),
                    0);
    }

    void runChoosesALibTorchForTheDriver_data() {
        QTest::addColumn<std::string>("gpus");  // as nvidia-smi lists them
        QTest::addColumn<std::string>("wish");
        QTest::addColumn<std::string>("cuda");
        const auto row = [](const char* name, const std::string& gpus, const std::string& wish,
                            const std::string& cuda) { QTest::newRow(name) << gpus << wish << cuda; };
        row("Debian 12's", "535.247.01, 8.6\n", "", "12\n");
        row("the first for CUDA 13", "580.65.06, 7.5\n580.65.06, 12.0\n", "", "13\n");
        row("a V100 beside another", "580.65.06, 9.0\n580.65.06, 7.0\n", "", "12\n");
        row("an unknown capability", "590.44.01, [N/A]\n", "", "13\n");
        row("no GPU", "No devices were found\n", "", "default\n");
        row("overridden", "535.247.01, 8.6\n", "13", "13\n");
        row("a wrong wish", "", "12.8", "");
    }

    void runChoosesALibTorchForTheDriver() {
        QFETCH(std::string, gpus);
        QFETCH(std::string, wish);
        const Scratch scratch;
        fs::permissions(scratch.write("nvidia-smi", "#!/bin/sh\nprintf '" + gpus + "'\n"),
                        fs::perms::owner_all);
        const char* script =
            R"(root=$0 PATH=$1:$PATH REELSMITH_CUDA=$2; source "$0/packaging/setup.sh"; choose_cuda default)";
        QTEST(runProgram("/bin/bash", {"-c", script, inSource(""), scratch.path(), wish}).out, "cuda");
    }

    void readsTheSizeOfACard_data() {
        QTest::addColumn<int>("count");         // 0 if it is not given
        QTest::addColumn<double>("gigabytes");  // 0 if it is refused
        for (const char* text : {"24GB", "24", "24 gb", " 24G ", "24GiB"}) QTest::newRow(text) << 0 << 24.0;
        for (const char* text : {"8x80GB", "8 × 80 GB", "8X80", "8*80GB"}) QTest::newRow(text) << 8 << 80.0;
        QTest::newRow("22.5GB") << 0 << 22.5;
        for (const char* text :
             {"4090", "H100", "24000MB", "0GB", "-24GB", "0x24GB", "22,5GB", "80GBx8", " "})
            QTest::newRow(text) << 0 << 0.0;
    }

    void readsTheSizeOfACard() {
        QFETCH(double, gigabytes);
        const std::string text = QTest::currentDataTag();
        if (gigabytes == 0) {
            VERIFY_CONTAINS(complaint([&] { AssumedGpus::parse(text); }), "such as 24GB or 8x80GB");
            return;
        }
        QCOMPARE(AssumedGpus::parse(text).gigabytes, gigabytes);
        QTEST(AssumedGpus::parse(text).count.value_or(0), "count");
    }

    void estimatesForCardsThatAreNotHere() {
        const auto reportFor = [](const std::string& gpus, const TextList& settings) {
            const Scratch scratch;
            return CheckReport::fromJson(
                engine(joined(demoArguments("check", scratch / "run", settings), {"--json", "--gpu", gpus}))
                    .out);
        };
        const Estimate one = reportFor("24GB", {}).estimate.value();
        QCOMPARE(one.availableBytes, 25'769'803'776);
        QCOMPARE(one.globalBatch, 2);
        QVERIFY(!one.seconds && one.runDiskFreeBytes == 0);
        QCOMPARE(reportFor("24GB", {"devices=[cuda:0, cuda:1, cuda:2]"}).estimate.value().globalBatch, 6);
        QCOMPARE(reportFor("16x80GB", {"devices=cuda:0"}).estimate.value().globalBatch, 32);

        const CheckReport tight = reportFor("1.5GB", {"train.batch_size=512"});
        VERIFY_CONTAINS(tight.advice.at(0), "Memory will not fit");
        QVERIFY(!tight.proposal.empty());
    }

    void runningOutOfMemorySaysDuringWhat_data() {
        QTest::addColumn<std::string>("gigabytes");  // of which the context takes 1
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<std::string>("words");
        const auto row = [](const char* name, const std::string& gigabytes, const TextList& settings,
                            const std::string& words) {
            QTest::newRow(name) << gigabytes << settings << "error: out of memory while " + words;
        };
        const TextList large{"data.width=1024", "data.height=1024", "train.batch_size=1"};
        row("encoding ahead", "1.2", large, "encoding. To need less: set train.resident_blocks");
        row("encoding on a miss", "1.2", joined(large, {"cache.mode=as_needed"}),
            "encoding. To need less: set cache.mode to ahead");
        row("loading", "1.003", {"cache.mode=off"}, "loading. ");
        row("training", "1.2", {"train.batch_size=2048"}, "training. To need less: lower train.batch_size");
    }

    void runningOutOfMemorySaysDuringWhat() {
        if (!NullGpus::exist()) QSKIP("the null GPU needs CUDA's headers");
        QFETCH(std::string, gigabytes);
        QFETCH(TextList, settings);
        QFETCH(std::string, words);
        const NullGpus gpus;
        const Scratch scratch;
        const Outcome outcome = engineWith({"NULL_GPU_GB=" + gigabytes}, wanDemo(scratch.path(), settings));
        VERIFY_EXIT(outcome, 1);
        VERIFY_CONTAINS(outcome.err, words);
    }
};

REGISTER_TEST(TestGpuSetup)

}  // namespace tst_gpu_setup

#include "tst_gpu_setup.moc"
