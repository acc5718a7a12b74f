#include <ATen/Context.h>
#include <fmt/ranges.h>

#include <QScopeGuard>

#include "tests/support/testing.h"
#include "trainer/cli/doctor/report.h"

namespace tst_doctor {

using namespace reelsmith;
using namespace reelsmith::doctor;
using namespace reelsmith::testing;

namespace {

using Change = std::function<void(Facts&)>;

/// Two GPUs, and nothing wrong.
Facts workstation() {
    const Gpu gpu{"RTX 4090", 24'000'000'000, 89};
    return {.cards = 2,
            .driver = Driver{.cuda = 13000, .gpus = {gpu, gpu}},
            .driverVersion = "580.65.06",
            .usableGpus = 2,
            .libraries = {.libtorch = "2.11.0",
                          .cuda = 13000,
                          .architectures = {.compiled = {75, 80, 86, 90, 100, 120}},
                          .nccl = "2.28.9",
                          .writesMp4 = true},
            .host = {.sharedMemoryBytes = 8'000'000'000},
            .cache = {.folder = "/cache", .freeBytes = 100'000'000'000}};
}

void refuse(Facts& facts, int error) {
    facts.driver = Driver{.cuda = 13000, .error = error, .errorText = "its own words"};
    facts.usableGpus = 0;
}

void removeGpus(Facts& facts) {
    facts.driver.reset();
    facts.cards = facts.usableGpus = 0;
}

fs::path built(const char* name) {
    return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace

class TestDoctor : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void advises_data() {
        QTest::addColumn<Change>("change");
        QTest::addColumn<QString>("ids");  // a problem's ends in "!"
        QTest::addColumn<QString>("words");
        const auto row = [](const char* name, const char* ids, const char* words, const Change& change) {
            QTest::newRow(name) << change << ids << words;
        };
        row("all is well", "", "nothing to fix", [](Facts&) {});
        row("no GPU", "no-gpu", "nothing to fix", removeGpus);
        row("no GPU, and nothing that only a GPU needs", "no-gpu", "runs on the CPU", [](Facts& f) {
            removeGpus(f);
            f.libraries = {.writesMp4 = true};
            f.visibleDevices = "";
            f.host.sharedMemoryBytes = 64'000'000;
        });
        row("a driver without a card", "no-gpu", "runs on the CPU", [](Facts& f) {
            refuse(f, 100);
            f.cards = 0;
        });
        row("GPUs that the bus does not show, as in WSL", "", "cuda:1", [](Facts& f) { f.cards = 0; });
        row("no driver", "no-driver!", "580 series", [](Facts& f) {
            removeGpus(f);
            f.cards = 1;
        });
        row("an old driver", "driver-too-old!", "up to 12.8, and this LibTorch is built for 13.0",
            [](Facts& f) {
                f.driver->cuda = 12080;
                f.usableGpus = 0;
            });
        row("a driver of an earlier minor version", "", "up to 12.2", [](Facts& f) {
            f.driver->cuda = 12020;
            f.libraries.cuda = 12060;
        });
        row("an old driver for a dropped GPU", "driver-too-old! no-kernels!", "LibTorch for CUDA 12.6",
            [](Facts& f) {
                f.driver = Driver{.cuda = 12020, .gpus = {{"P100", 0, 60}}};
                f.libraries.architectures = {};
                f.usableGpus = 0;
            });
        row("a V100", "no-kernels!", "CUDA 12, as ./run does",
            [](Facts& f) { f.driver->gpus[0].capability = 70; });
        row("a driver updated without a restart", "driver-fails!", "Restart",
            [](Facts& f) { refuse(f, 803); });
        row("no fabric manager", "driver-fails!", "nvidia-fabricmanager", [](Facts& f) { refuse(f, 802); });
        row("the toolkit's stub", "driver-fails!", "stubs folder", [](Facts& f) {
            refuse(f, 34);
            f.driver->cuda = 0;
        });
        row("another refusal, whatever is hidden", "driver-fails!", "its own words (error 999)",
            [](Facts& f) {
                refuse(f, 999);
                f.visibleDevices = "0";
            });
        row("every GPU hidden", "all-gpus-hidden!", "CUDA_VISIBLE_DEVICES is \"2\"", [](Facts& f) {
            refuse(f, 100);
            f.visibleDevices = "2";
        });
        row("some GPUs hidden", "some-gpus-hidden", "leaves 2 of 8", [](Facts& f) {
            f.cards = 8;
            f.visibleDevices = "4,5";
        });
        row("GPUs only reordered", "", "nothing to fix", [](Facts& f) { f.visibleDevices = "1,0"; });
        row("a CPU-only LibTorch", "cpu-only-libtorch!", "without LIBTORCH", [](Facts& f) {
            f.libraries = {.writesMp4 = true};
            f.usableGpus = 0;
        });
        row("CUDA does not start", "libtorch-sees-no-gpu!", "LD_LIBRARY_PATH",
            [](Facts& f) { f.usableGpus = 0; });
        row("a GPU too old", "no-kernels!", "an older CUDA", [](Facts& f) {
            f.libraries.cuda = 12080;
            f.driver->gpus[1].capability = 70;
        });
        row("a GPU too new", "no-kernels!", "a newer CUDA",
            [](Facts& f) { f.driver->gpus[1].capability = 130; });
        row("architectures unknown", "", "nothing to fix", [](Facts& f) { f.libraries.architectures = {}; });
        row("a new GPU, with PTX", "", "capability 13.0", [](Facts& f) {
            f.driver->gpus[1].capability = 130;
            f.libraries.architectures.portable = {120};
        });
        row("a GPU without bf16", "no-bf16", "cuda:1 (RTX 4090) has neither",
            [](Facts& f) { f.driver->gpus[1].capability = 75; });
        row("no NCCL", "no-nccl", "several GPUs", [](Facts& f) { f.libraries.nccl = ""; });
        row("a container's /dev/shm", "small-shm!", "--shm-size",
            [](Facts& f) { f.host.sharedMemoryBytes = 64'000'000; });
        row("no encoder", "no-encoder!", "libx264", [](Facts& f) { f.libraries.writesMp4 = false; });
        row("an unwritable cache", "cache-unwritable!", "read-only",
            [](Facts& f) { f.cache = {.fault = "read-only"}; });
        row("a full disk", "cache-nearly-full", "2.0 GB free",
            [](Facts& f) { f.cache.freeBytes = 2'000'000'000; });
    }

    void advises() {
        QFETCH(Change, change);
        QFETCH(QString, ids);
        QFETCH(QString, words);
        Facts facts = workstation();
        change(facts);
        const auto findings = diagnose(facts);
        TextList found;
        for (const Finding& finding : findings)
            found.push_back(finding.id + (finding.kind == Finding::Kind::Problem ? "!" : ""));
        QCOMPARE(QString::fromStdString(fmt::format("{}", fmt::join(found, " "))), ids);
        QCOMPARE(hasProblem(findings), ids.contains('!'));
        VERIFY_CONTAINS(reportAsText(facts, findings), words.toStdString());
    }

    void reportsDevices() {
        const std::string text = reportAsText(workstation(), {});
        VERIFY_CONTAINS(text, "cuda:1    RTX 4090, 24.0 GB, compute capability 8.9\n");
        VERIFY_CONTAINS(text, "580.65.06, for CUDA up to 13.0\n");
        const Json json = reportAsJson(workstation(), {});
        const Json second{
            {"device", "cuda:1"},    {"name", "RTX 4090"}, {"uuid", ""}, {"memory_bytes", 24'000'000'000},
            {"free_bytes", nullptr}, {"capability", "8.9"}};
        QCOMPARE(json["gpus"][1].dump(), second.dump());
        QCOMPARE(json["driver"]["version"].get<std::string>(), "580.65.06");
        QVERIFY(json["libraries"]["cudnn"].is_null());
    }

    void readsArchitectureFlags() {
        const auto [compiled, portable] = Architectures::parse(
            "flags: -gencode;arch=compute_75,code=sm_75;-gencode;arch=compute_100a,code=sm_100a;"
            "-gencode;arch=compute_120,code=compute_120\n");
        QCOMPARE(compiled, (std::vector{75, 100}));
        QCOMPARE(portable, std::vector{120});
    }

    void countsOnlyNvidiaGpus() {
        const Scratch bus;
        const auto plugIn = [&](const fs::path& name, const char* vendor, const char* kind) {
            bus.write(name / "vendor", vendor);
            bus.write(name / "class", kind);
        };
        plugIn("with a display", "0x10de\n", "0x030000\n");
        plugIn("its sound", "0x10de\n", "0x040300\n");
        plugIn("without a display", "0x10de\n", "0x030200\n");
        plugIn("another maker's", "0x8086\n", "0x030000\n");
        QCOMPARE(countCards(bus.path()), 2);
        QCOMPARE(countCards(bus / "absent"), 0);
    }

    void asksTheDriver() {
        QVERIFY(!queryDriver(built("no-such-driver.so")));
#ifndef REELSMITH_CUDA
        QSKIP("the mock driver needs CUDA's headers");
#endif
        const Driver driver = queryDriver(built("libmock-driver.so")).value();
        QCOMPARE(driver.cuda, 12040);
        QCOMPARE(driver.gpus.size(), 2U);
        QCOMPARE(driver.gpus[1].name, "Mock 1");
        QCOMPARE(driver.gpus[1].memoryBytes, 24'000'000'000);
        QCOMPARE(driver.gpus[1].capability, 86);
        QCOMPARE(driver.gpus[0].identity, "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf");

        std::vector<Gpu> gpus = driver.gpus;
        queryFreeMemory(gpus, built("libmock-driver.so"));
        QVERIFY(!gpus[0].freeBytes);
        QCOMPARE(gpus[1].freeBytes.value_or(0), 20'000'000'000);

        qputenv("MOCK_DRIVER_MISMATCH", "1");
        Facts facts = workstation();
        facts.libraries.cuda = 12060;
        facts.driver = queryDriver(built("libmock-driver.so"));
        qunsetenv("MOCK_DRIVER_MISMATCH");
        const Finding finding = diagnose(facts).at(0);
        VERIFY_CONTAINS(finding.what, "mismatch");
        VERIFY_CONTAINS(finding.fix, "Restart");
    }

    void reportsThisMachine() {
        const Outcome outcome = runProgram(built("reelsmith"), {"doctor", "--json"});
        const Json report = Json::parse(outcome.out);
        QCOMPARE(outcome.status, report["ok"].get<bool>() ? 0 : 1);
        QVERIFY(report["cpu"]["cores"] > 0 && report["memory"]["bytes"] > 0);
        QVERIFY(report["memory"]["free_bytes"] > 0 &&
                report["memory"]["free_bytes"] < report["memory"]["bytes"]);
        QVERIFY(report["cache"]["writable"].get<bool>());
        QVERIFY(!fs::exists(cacheFolder()));
        VERIFY_CONTAINS(runProgram("ffmpeg", {"-version"}).out,
                        report["libraries"]["ffmpeg"].get<std::string>());
#ifdef REELSMITH_CUDA
        for (const char* library : {"cuda", "cudnn", "nccl", "nvrtc"})
            QVERIFY2(report["libraries"][library].is_string(), library);
        if (at::hasCUDA()) QVERIFY(!report["kernels"].empty());
#endif
    }

    void failsOnACacheThatCannotBeMade() {
        const Scratch scratch;
        const auto restore =
            qScopeGuard([before = qgetenv("XDG_CACHE_HOME")] { qputenv("XDG_CACHE_HOME", before); });
        qputenv("XDG_CACHE_HOME", scratch.write("file", "").c_str());
        const Outcome outcome = runProgram(built("reelsmith"), {"doctor"});
        QCOMPARE(outcome.status, 1);
        VERIFY_CONTAINS(outcome.out, (scratch / "file").string() + " is not a folder");
    }
};

REGISTER_TEST(TestDoctor)

}  // namespace tst_doctor

#include "tst_doctor.moc"
