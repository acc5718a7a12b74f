#include "tests/support/estimates.h"
#include "tests/support/queues.h"
#include "trainer/cli/devices/available_memory.h"
#include "trainer/config/loader.h"
#include "trainer/estimate/memory/host_memory.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_estimate {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Estimate estimateOf(const TextList& overrides) {
    return reportOn(quickDemo(overrides)).estimate.value();
}

int64_t bytesIn(const fs::path& folder, int64_t block = 1) {
    int64_t bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file())
            bytes += (static_cast<int64_t>(entry.file_size()) + block - 1) / block * block;
    }
    return bytes;
}

bool isWithin(double share, int64_t value, int64_t reference) {
    return std::abs(static_cast<double>(value) / static_cast<double>(reference) - 1) <= share;
}

}  // namespace

class TestEstimate : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void countsADecoderForEachLoaderThread() {
        const Scratch scratch;
        ffmpeg("-f lavfi -i color=s=3840x2160 -frames:v 4 -preset ultrafast", scratch / "uhd.mp4");
        const auto config = [&](const std::string& workers) {
            return quickDemo(
                {"data.path=" + (scratch / "uhd.mp4").string(), "data.frames=2", "data.workers=" + workers});
        };
        const auto program = [&](const char* workers) {
            return part(reportOn(config(workers)).estimate.value(), "Program");
        };
        QVERIFY(isWithin(0.25, program("24") - program("4"), int64_t{20} * 92'000'000));
        const auto onGpu = [&](const char* workers) {
            return allOf(reportOn(config(workers), {.host = 2'400'000'000, .onGpu = true}).advice);
        };
        QVERIFY(onGpu("1").empty());
        QVERIFY(!onGpu("24").empty());

        Log log;
        QVERIFY(isWithin(0.1, Job(config("auto"), makeRecipe, log).dataOptions.workerBytes, 92'000'000));
    }

    void theCacheOfClipsIsAboutThatOfARealRun() {
        const Scratch scratch;
        fs::create_directory(scratch / "clips");
        for (const int seconds : {2, 4, 20})
            ffmpeg(fmt::format("-f lavfi -i testsrc2=s=160x120:d={}", seconds),
                   scratch / fmt::format("clips/{}.mp4", seconds));
        const Config config =
            loadConfig(recipeCatalog(), inSource("configs/demo/mae.yaml"),
                       {"devices=cpu", "data.path=" + (scratch / "clips").string(), "validation.clips=0",
                        "train.steps=3", "cache.clips=true", "cache.path=" + (scratch / "cache").string()});
        const CheckReport roomy = reportOn(config);
        QVERIFY(!fs::exists(scratch / "cache"));
        QVERIFY(allOf(roomy.warnings).find("cache.max_gb") == std::string::npos);
        QVERIFY(
            std::ranges::any_of(roomy.facts, [](const auto& fact) { return fact.first == "Cache size"; }));
        QCOMPARE(engine({"train", scratch.write("mae.yaml", config.toYaml()), "--run-dir", scratch / "run"})
                     .status,
                 0);
        QVERIFY(isWithin(0.25, roomy.estimate.value().cacheBytes, bytesIn(scratch / "cache/clips-1", 4096)));

        const CheckReport tight = reportOn(config.with("cache.max_gb", 1e-5));
        VERIFY_CONTAINS(allOf(tight.warnings), "slower than no cache; raise cache.max_gb");
    }

    void countsAndDiskAreThoseOfARealRun_data() {
        QTest::addColumn<TextList>("settings");
        QTest::newRow("all kept") << TextList{"checkpoint.every=4", "checkpoint.at=[1, 4]"};
        QTest::newRow("pruned, in 8 bits, with an average") << TextList{
            "checkpoint.every=1", "checkpoint.keep=2", "optimizer.kind=adamw8bit", "ema.decay=0.9"};
        QTest::newRow("mostly frozen") << TextList{"optimizer.freeze=[down_blocks, up_blocks]"};
    }

    void countsAndDiskAreThoseOfARealRun() {
        QFETCH(TextList, settings);
        const Scratch scratch;
        settings.insert(settings.end(),
                        {copyClips(scratch, "clips", "x"), "data.frames=8", "train.accumulate=2",
                         "train.batch_size=1", "cache.path=" + (scratch / "cache").string()});
        const Estimate estimate = estimateOf(settings);
        QVERIFY(!fs::exists(scratch / "cache"));

        const RunFolder run(scratch / "run");
        QCOMPARE(trainDemo(run, settings), ExitCode::Done);
        QCOMPARE(estimate.steps, run.checkpointSteps().back());
        QCOMPARE(estimate.globalBatch, readManifest(run.checkpoint(6)).samples / 6);
        int64_t saved = 0;
        for (const auto& entry : TensorFile(run.checkpoint(6) / "unet.safetensors").readAll())
            saved += entry.second.numel();
        QCOMPARE(estimate.trainableParameters, saved);
        QCOMPARE(part(estimate, "Trained weights"), 4 * saved);
        QVERIFY(isWithin(0.01, estimate.checkpointBytes, bytesIn(run.checkpoints())));
        QVERIFY(isWithin(0.1, estimate.cacheBytes, bytesIn(scratch / "cache", 4096)));
    }

    void theOrderOfALongEpochIsCounted() {
        const Scratch scratch;
        const std::string few = copyClips(scratch, "clips", "x");
        std::string rows = "path,repeats\n";
        // An order of 1 GB, far more than this process's own memory varies between two estimates.
        for (int row = 0; row < 64; ++row) rows += fmt::format("clips/000{}.mp4,1000000\n", row % 4);
        const std::string many = "data.path=" + scratch.write("list.csv", rows).string();
        QVERIFY(part(estimateOf({many}), "Program") - part(estimateOf({few}), "Program") > 800'000'000);
    }

    void settingsMoveTheMemoryThatTheyShould() {
        const auto with = [](const TextList& more) {
            return estimateOf(joined({"train.batch_size=16"}, more));
        };
        const Estimate plain = with({});
        const int64_t activations = part(plain, "Activations");
        QCOMPARE(plain.peakDuring, "training");
        QVERIFY(isWithin(0.05, part(with({"train.batch_size=32"}), "Activations"), 2 * activations));
        QVERIFY(part(with({"train.activation_checkpointing=true"}), "Activations") < activations / 2);
        QCOMPARE(part(with({"train.accumulate=3"}), "Gradients"), 4 * plain.trainableParameters);
        QCOMPARE(part(with({"ema.decay=0.9"}), "Moving average"), 4 * plain.trainableParameters);
        QCOMPARE(part(plain, "Optimizer state"), 8 * plain.trainableParameters);
        QCOMPARE(part(plain, "Frozen weights"), 0);
        QCOMPARE(part(with({"cache.mode=off"}), "Frozen weights"), 4 * plain.frozenParameters);
        QCOMPARE(part(plain, "Checkpoint copy"), 0);
        QCOMPARE(part(with({"checkpoint.every=2"}), "Checkpoint copy"), 12 * plain.trainableParameters);

        const Estimate narrow = with({"train.precision=bf16"});
        const EstimateLimits gpu{.onGpu = true, .gpuPrecision = at::kFloat};
        const int64_t unfused =
            part(reportOn(quickDemo({"train.batch_size=16"}), gpu).estimate.value(), "Activations");
        QVERIFY(part(narrow, "Activations") < unfused);
        QVERIFY(activations < unfused * 3 / 4);  // only the CPU fuses, and makes cheap results again
        QVERIFY(isWithin(0.1, part(narrow, "16-bit weights"), 2 * plain.trainableParameters));

        const int64_t state = part(plain, "Optimizer state");
        QCOMPARE(part(with({"devices=[cpu, cpu]"}), "Optimizer state"), 2 * state);
        QCOMPARE(part(with({"devices=[cpu, cpu]", "parallel.strategy=full"}), "Optimizer state"), state);
    }

    void thePeakCanBeInPreviewsOrEncoding() {
        const TextList lean{"train.batch_size=1", "train.activation_checkpointing=true", "data.frames=8",
                            "data.width=256", "data.height=256"};
        const Estimate previews = estimateOf(joined(lean, {"preview.every=2", "preview.batch_size=2"}));
        QCOMPARE(previews.peakDuring, "previews");
        QCOMPARE(estimateOf(joined(lean, {"optimizer.freeze=[blocks, _in, mid_block, time_]"})).peakDuring,
                 "encoding");
    }

    void theLargestBucketDecides() {
        const Scratch scratch;
        const TextList settings{copyClips(scratch, "clips", "x"), "train.batch_size=8"};
        const int64_t clipsAlone = part(estimateOf(settings), "Activations");
        for (const char* name : {"clips/0.png", "clips/z.png"})
            ffmpeg("-f lavfi -i testsrc2=size=64x64 -frames:v 1", scratch / name);
        const Config mixed = quickDemo(joined(settings, {"data.pictures=stills"}));
        Log log;
        QCOMPARE(Job(mixed, makeRecipe, log).data.training().bucketSizes().size(), 2U);
        QCOMPARE(part(reportOn(mixed).estimate.value(), "Activations"), clipsAlone);
    }

    void anotherRecipeNeedsNothingOfItsOwn() {
        const Config config = loadConfig(recipeCatalog(), inSource("configs/demo/base/autoencoder.yaml"),
                                         {"devices=cpu", "data.path=" + quickDemo().text("data.path")});
        const Estimate estimate = reportOn(config).estimate.value();
        QVERIFY(part(estimate, "Activations") > 10 * part(estimate, "Trained weights"));
        QCOMPARE(estimate.cacheBytes, 0);
    }

    void aLoraIsEstimatedWithItsModelFrozen() {
        const auto estimateAt = [&](const std::string& rank) {
            return reportOn(loadConfig(recipeCatalog(), inSource("configs/demo/animatediff.yaml"),
                                       {"devices=cpu", "data.path=" + quickDemo().text("data.path"),
                                        "model.train=image", "data.frames=1", "model.lora_rank=" + rank}))
                .estimate.value();
        };
        QVERIFY(10 * part(estimateAt("2"), "Trained weights") < part(estimateAt("0"), "Trained weights"));
    }

    void followingTheAdviceOnMemoryMakesItFit() {
        const TextList settings{"train.batch_size=256"};
        const CheckReport roomy = reportOn(quickDemo(settings));
        QVERIFY(roomy.advice.empty());
        const int64_t available = roomy.estimate.value().peakBytes - part(*roomy.estimate, "Activations") / 2;
        const std::string advice = allOf(reportOn(quickDemo(settings), {.memory = available}).advice);
        VERIFY_CONTAINS(advice, "Memory will not fit");
        VERIFY_CONTAINS(advice, "Setting train.activation_checkpointing to true saves");
        VERIFY_CONTAINS(advice, "if you set train.batch_size to 1 and train.accumulate to 256.");
        QVERIFY(reportOn(quickDemo({"train.batch_size=1", "train.accumulate=256"}), {.memory = available})
                    .advice.empty());
        VERIFY_CONTAINS(allOf(reportOn(quickDemo(settings), {.memory = 1000}).advice), "Lower data.frames");
    }

    void followingTheAdviceOnDiskMakesItFit() {
        const int64_t free = estimateOf({}).checkpointBytes * 7 / 2;
        VERIFY_CONTAINS(allOf(reportOn(quickDemo({"checkpoint.every=1"}), {.disk = free}).advice),
                        "set checkpoint.keep to 2");
        QVERIFY(
            reportOn(quickDemo({"checkpoint.every=1", "checkpoint.keep=2"}), {.disk = free}).advice.empty());
        QVERIFY(
            !reportOn(quickDemo({"checkpoint.every=1", "checkpoint.keep=3"}), {.disk = free}).advice.empty());
    }

    void aCacheThatIsTooSmallIsNoObstacle() {
        const CheckReport report = reportOn(quickDemo({"cache.max_gb=0.00001"}));
        VERIFY_CONTAINS(allOf(report.warnings), "raise cache.max_gb");
        QVERIFY(report.advice.empty());
    }

    void theGpuWithLeastFreeMemoryDecides() {
        const std::vector<doctor::Gpu> gpus{{.memoryBytes = 80, .identity = "A", .freeBytes = 70},
                                            {.memoryBytes = 24, .identity = "B", .freeBytes = 5},
                                            {.memoryBytes = 8, .identity = "C", .freeBytes = 1}};
        const auto capacityBeside = [&](const TextList& held) {
            const DeviceCapacity capacity = findAvailableMemory({Device("cuda:0"), Device("cuda:1")}, gpus,
                                                                {"A", "B"}, {{held, "other"}});
            return fmt::format("{} on {}; {}", capacity.bytes, capacity.device, capacity.occupant);
        };
        QCOMPARE(capacityBeside({"C"}), "5 on cuda:1; ");
        QCOMPARE(capacityBeside({"B"}), "24 on cuda:1; other");
        QCOMPARE(capacityBeside({"A"}), "5 on cuda:1; other");
    }

    void checkDoesNotTimeADeviceThatARunHolds() {
        const QueueHome home;
        std::optional<NullGpus> gpus;
        if (NullGpus::exist()) gpus.emplace();
        const auto other =
            claimAs("/runs/other", gpus ? TextList{firstGpu, secondGpu} : TextList{cpuIdentity}).claim;
        const TextList check = demoArguments("check", home / "run", {gpus ? "devices=auto" : "devices=cpu"});
        const CheckReport report = CheckReport::fromJson(engine(joined(check, {"--json"})).out);
        QVERIFY(!report.estimate.value().seconds);
        QCOMPARE(report.estimate->inUseBy, "other");
        QCOMPARE(report.estimate->availableBytes, gpus ? int64_t{80} << 30U : HostMemory::read().totalBytes);
        VERIFY_CONTAINS(allOf(report.warnings), "in use by other, so it was not timed");
    }

    void checkSaysWhatIsLeftOfARun() {
        const Scratch scratch;
        QCOMPARE(trainDemo(RunFolder(scratch / "run")), ExitCode::Done);
        const Outcome finished = engine(demoArguments("check", scratch / "run", {}));
        QCOMPARE(finished.status, 0);
        VERIFY_CONTAINS(finished.err, "has finished, at step 6; raise train.steps");
        QVERIFY(finished.out.ends_with("Nothing is left to train.\n") &&
                finished.out.find("Duration") == std::string::npos);
        const Outcome extended = engine(demoArguments("check", scratch / "run", {"train.steps=8"}));
        VERIFY_CONTAINS(extended.out, "run, from step 6");
        VERIFY_CONTAINS(extended.out, "Ready to train.");
    }

    void aDryRunThatFailsGivesAWarning() {
        const auto make = [](const Config& config, Log& log) {
            return std::make_unique<FilteredRecipe>(
                makeRecipe(config, log),
                [](const Batch&, const Tensor&) -> Tensor { throw std::runtime_error("needs real values"); });
        };
        const CheckReport report = reportOn(quickDemo(), {.make = make});
        QVERIFY(!report.estimate);
        VERIFY_CONTAINS(allOf(report.warnings), "could not be rehearsed: needs real values");
        QCOMPARE(at::ones({10'000}).sum().item<float>(), 10'000.F);
        QVERIFY(report.verdict == Verdict::Unknown);

        const CheckReport cramped = reportOn(quickDemo(), {.memory = 1'000'000, .make = make});
        QVERIFY(cramped.verdict == Verdict::DoesNotFit);
        VERIFY_CONTAINS(allOf(cramped.advice), "before activations, and 1.0 MB is available");
    }

    void onlyAnEstimateThatFitsIsReady() {
        QVERIFY(reportOn(quickDemo(), {.memory = 0}).verdict == Verdict::Unknown);
        const Scratch scratch;
        const TextList check = joined(demoArguments("check", scratch / "run", {}), {"--quick"});
        QVERIFY(engine(check).out.ends_with("were not estimated.\n"));
        const TextList large = demoArguments(
            "check", scratch / "run",
            {"model.lora_rank=0", "model.from_scratch=true", "model.path=" + (scratch / "large").string()});
        fs::copy(inSource("resources/models/shapes"), scratch / "large", fs::copy_options::recursive);
        nlohmann::json unet = JsonFile(scratch / "large/unet/config.json").root();
        for (auto& width : unet["block_out_channels"]) width = 1024;
        scratch.write("large/unet/config.json", unet.dump());
        VERIFY_CONTAINS(engine(joined(large, {"--quick", "--gpu", "1GB"})).out, "Memory will not fit");
    }

    void checkReportsTheEstimateUnlessItIsQuick() {
        const Scratch scratch;
        const TextList check =
            demoArguments("check", scratch / "run", {"train.steps=1000000000", "checkpoint.every=1"});
        const Outcome outcome = engine(joined(check, {"--json"}));
        QCOMPARE(outcome.status, 0);
        const CheckReport report = CheckReport::fromJson(outcome.out);
        QCOMPARE(report.toJson() + "\n", outcome.out);
        const Estimate& estimate = report.estimate.value();
        int64_t sum = 0;
        for (const Estimate::Part& each : estimate.memory) sum += each.bytes;
        QCOMPARE(sum, estimate.peakBytes);
        QVERIFY(estimate.availableBytes > 0 && estimate.runDiskFreeBytes > 0 && estimate.seconds > 0);
        VERIFY_CONTAINS(allOf(report.advice), "Checkpoints will not fit");
        VERIFY_CONTAINS(engine(check).out, "Checkpoints will not fit");

        const CheckReport quick = CheckReport::fromJson(engine(joined(check, {"--json", "--quick"})).out);
        QVERIFY(!quick.estimate && quick.advice.empty() && quick.problems.empty());
    }
};

REGISTER_TEST(TestEstimate)

}  // namespace tst_estimate

#include "tst_estimate.moc"
