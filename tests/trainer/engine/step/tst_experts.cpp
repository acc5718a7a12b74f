// Two networks of one update, of which each step runs one, and a third that only previews use.

#include "tests/support/estimates.h"
#include "tests/support/ranks.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/distributed/thread_ranks.h"
#include "trainer/engine/step/metric_means.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/nn/layers.h"

namespace tst_experts {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr int64_t depth = 3;
constexpr int64_t steps = 8;
constexpr int64_t smallWidth = 67;  // so that shards and 4-bit blocks need padding

struct Expert {
    Expert(int64_t width, int64_t rank) {
        parameters.lora = {.rank = rank, .targets = [](const std::string&) { return true; }};
        layers.reserve(depth);
        for (int64_t i = 0; i < depth; ++i) {
            layers.emplace_back(Weights(parameters) / i, width, width, Linear::Options{.bias = false});
            (Weights(parameters) / i).markBlock();
        }
        if (rank > 0) parameters.freeze([](const std::string& name) { return !isLoraKey(name); });
    }

    Tensor operator()(Tensor x) const {
        for (const Linear& layer : layers)
            x = checkpointBlock({x}, [&layer](const Tensors& in) { return in[0] + layer(in[0]).tanh(); });
        return x;
    }

    ParameterSet parameters;
    std::vector<Linear> layers;
};

/// On the demo's clips, of which it takes only the seeds.
class ExpertsRecipe final : public FilteredRecipe {
public:
    ExpertsRecipe(const Config& config, Log& log, int64_t width)
        : FilteredRecipe(makeRecipe(config, log), {}),
          width_(width),
          high_(width, config.integer("model.lora_rank")),
          low_(width, config.integer("model.lora_rank")),
          spare_(width, 0) {}

    std::vector<Network> networks() override {
        return {
            {"high", &high_.parameters, true},
            {"low", &low_.parameters, true},
            {.name = "spare", .parameters = &spare_.parameters, .trains = false, .usedInTraining = false}};
    }
    Encoders encoders() const override { return {}; }
    std::vector<Update> updates() const override {
        return {{"experts", {"high", "low"}, std::bind_front(&ExpertsRecipe::losses, this)}};
    }

    void preview(const PreviewContext& context) const override {
        const Tensor result = spare_(low_(high_(at::ones({1, width_}, context.device))));
        context.sink("all three", toFrames(result.mean().tanh().expand({1, 16, 16, 3})));
    }
    void visualizeBatch(const Batch& /*batch*/, const PreviewSink& /*sink*/) const override {}

private:
    Losses losses(const Batch& batch) const {
        if (spare_.parameters.residency().isLoaded() && width_ == smallWidth)
            throw std::runtime_error("the spare network is in memory");
        const Seed choice = batch.isTraining ? batch.globalBatchSeed : batch.seeds.front();
        const bool isHigh = (choice / "expert").randint(2) == 1;
        const Tensor x = randnPerSample(batch.seeds, "x", {4, width_}, at::kCPU);
        const Tensor loss = (isHigh ? high_ : low_)(x).square().mean();
        Losses all{{"loss", loss}, {isHigh ? "loss_high" : "loss_low", loss}};
        if ((batch.seeds.front() / "rare").randint(3) == 0) all["loss_rare"] = at::full({}, 7.0);
        return all;
    }

    int64_t width_;
    Expert high_;
    Expert low_;
    Expert spare_;
};

Job::RecipeFactory expertsOf(int64_t width) {
    return [width](const Config& config, Log& log) {
        return std::make_unique<ExpertsRecipe>(config, log, width);
    };
}

/// On `ranks` threads, with two micro-batches a step and a checkpoint after each.
RunFolder trainExperts(const fs::path& folder, int ranks, const std::string& strategy,
                       const TextList& settings) {
    const TextList common{fmt::format("train.steps={}", steps),
                          "train.accumulate=2",
                          "checkpoint.every=1",
                          "checkpoint.keep=0",
                          "optimizer.warmup_steps=0",
                          "optimizer.schedule=constant",
                          "data.frames=1",
                          "data.workers=1"};
    const Config config = quickDemo(joined(joined(common, onRanks(ranks, strategy)), settings));
    const RunFolder run(folder);
    Log log;
    spawnThreadRanks(ranks, Seconds(60), log, [&](DistributedContext& dist) {
        if (train(Job(config, expertsOf(smallWidth), dist.log(), dist.world()), run, dist) != ExitCode::Done)
            throw std::runtime_error(readText(run.log()));
    });
    return run;
}

/// An expert's weights and the optimizer's state for it.
NamedTensors stateOf(const RunFolder& run, int64_t step, const std::string& expert) {
    NamedTensors state = TensorFile(run.checkpoint(step) / "optimizer-experts.safetensors").readAll();
    std::erase_if(state, [&](const auto& entry) { return !entry.first.starts_with(expert + "."); });
    state.merge(TensorFile(run.checkpoint(step) / (expert + ".safetensors")).readAll());
    return state;
}

bool hasChangedAt(const RunFolder& run, int64_t step, const std::string& expert) {
    const NamedTensors before = stateOf(run, step - 1, expert);
    return std::ranges::any_of(stateOf(run, step, expert), [&](const auto& entry) {
        return !entry.second.equal(before.at(entry.first));
    });
}

}  // namespace

class TestExperts : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { initDistributed(/*isSingleNode=*/true); }

    void theIdleExpertDoesNotChange_data() {
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<TextList>("strategies");
        const TextList all{"ddp", "zero2", "full"};
        const TextList prodigy{"optimizer.kind=prodigy", "optimizer.lr=1", "optimizer.d0=1e-4",
                               "optimizer.d_coef=50"};
        QTest::newRow("adamw") << TextList{"optimizer.kind=adamw"} << all;
        QTest::newRow("adamw8bit") << TextList{"optimizer.kind=adamw8bit"} << all;
        QTest::newRow("prodigy") << prodigy << all;
        QTest::newRow("adafactor") << TextList{"optimizer.kind=adafactor"} << TextList{"ddp"};
        QTest::newRow("adapters on swapped blocks in 4 bits")
            << TextList{"model.lora_rank=2", "train.frozen_precision=nf4", "train.resident_blocks=2",
                        "preview.every=4"}
            << all;
    }

    void theIdleExpertDoesNotChange() {
        QFETCH(TextList, settings);
        QFETCH(TextList, strategies);
        const Scratch scratch;
        const RunFolder alone = trainExperts(scratch / "alone", 1, "ddp", settings);
        QVERIFY(column(alone, "loss_high").size() > 1 && column(alone, "loss_low").size() > 1);
        std::vector<RunFolder> runs{alone};
        for (const std::string& strategy : strategies) {
            trainExperts(scratch / strategy, 2, strategy, joined(settings, {"train.steps=3"}));
            runs.push_back(trainExperts(scratch / strategy, 2, strategy, settings));
        }
        for (const RunFolder& run : runs) {
            for (const char* metric : {"loss", "lr", "grad_norm"})
                QCOMPARE_LT(largestRelativeGap(column(run, metric), column(alone, metric)), 1e-3);
            for (const MetricsRow& row : readMetrics(run)) {
                const bool isHigh = !std::isnan(row["loss_high"]);
                QCOMPARE(row[isHigh ? "loss_high" : "loss_low"], row["loss"]);
                QVERIFY(std::isnan(row[isHigh ? "loss_low" : "loss_high"]));
                if (row.step == 1) continue;
                QCOMPARE(hasChangedAt(run, row.step, "high"), isHigh);
                QCOMPARE(hasChangedAt(run, row.step, "low"), !isHigh);
            }
        }
        const RunFolder whole = trainExperts(scratch / "whole", 2, strategies.back(), settings);
        QVERIFY(sameState(whole.checkpoint(steps), runs.back().checkpoint(steps)));
    }

    void aLossThatOnlySomeBatchesHaveIsAveragedOverThose() {
        const Scratch scratch;
        const TextList settings{"validation.clips=8", "train.batch_size=1", "checkpoint.every=0"};
        const RunFolder one = trainExperts(scratch / "one", 1, "ddp", settings);
        const RunFolder two = trainExperts(scratch / "two", 2, "full", settings);
        for (const RunFolder& run : {one, two}) {
            for (const char* metric : {"loss_rare", "val_loss_rare"}) {
                QVERIFY(!column(run, metric).empty());
                for (const double value : column(run, metric)) QCOMPARE(value, 7.0);
            }
            const MetricsRow last = readMetrics(run).back();
            QVERIFY((last["val_loss_high"] - last["val_loss"]) * (last["val_loss_low"] - last["val_loss"]) <
                    0);
        }
        QVERIFY(std::ssize(column(one, "loss_rare")) < steps);
    }

    void ranksNeedNotHaveTheSameMetrics() {
        std::map<std::string, double> result;
        Log log;
        spawnThreadRanks(2, Seconds(60), log, [&](DistributedContext& dist) {
            MetricMeans means;
            means.add("both", dist.isMainRank() ? 2 : 18, dist.isMainRank() ? 1 : 3);
            if (!dist.isMainRank()) means.add("second", INFINITY, 1);
            if (const auto all = means.overRanks(dist.worldGroup()); dist.isMainRank()) result = all;
        });
        QVERIFY((result == std::map<std::string, double>{{"both", 5}, {"second", INFINITY}}));
    }

    void eachExpertHasItsOwnProdigyRate() {
        const Scratch scratch;
        const RunFolder run = trainExperts(
            scratch / "run", 1, "ddp", {"optimizer.kind=prodigy", "optimizer.lr=1", "optimizer.d_coef=50"});
        for (const std::string expert : {"high", "low"}) {
            const std::vector<double> rates = column(run, ("lr_" + expert).c_str());
            QCOMPARE(rates.size(), column(run, ("loss_" + expert).c_str()).size());
            QCOMPARE(static_cast<float>(rates.front()), 1e-6F);
            QVERIFY(rates.back() > 2e-6);
        }
    }

    void adafactorRefusesShardsAtOnce() {
        Log log;
        const Config config = quickDemo(joined(onRanks(2, "zero2"), {"optimizer.kind=adafactor"}));
        VERIFY_CONTAINS(
            complaint([&] { const Job job(config, makeRecipe, log, {.size = 2, .localSize = 2}); }),
            "adafactor needs whole rows and columns");
    }

    // B starts at zero, so A gets no gradient, and AdamW's first update moves B by its rate.
    void loraPlusMultipliesTheRateOfB() {
        const Scratch scratch;
        const RunFolder run = trainExperts(
            scratch / "run", 1, "ddp",
            {"model.lora_rank=2", "optimizer.lr=1e-3", "optimizer.lora_plus=16", "train.steps=1"});
        const MetricsRow row = readMetrics(run).at(0);
        QCOMPARE(row["lr"], 1e-3);
        QCOMPARE(row["lr@16"], 16e-3);
        const Tensor moved =
            stateOf(run, 1, std::isnan(row["loss_high"]) ? "low" : "high").at("0.lora_B.weight");
        QCOMPARE_LT(std::abs(moved.abs().max().item<double>() - 16e-3), 1e-5);
    }

    void theEstimateCountsBothExpertsAndTheThirdOnlyInPreviews() {
        constexpr int64_t width = 4096;
        constexpr int64_t expert = depth * width * width;
        const auto estimateOf = [](const TextList& settings, int64_t memory = plenty) {
            return reportOn(quickDemo(joined({"model.lora_rank=4", "train.frozen_precision=bf16"}, settings)),
                            {.memory = memory, .onGpu = true, .make = expertsOf(width)})
                .estimate.value();
        };
        const Estimate training = estimateOf({});
        QCOMPARE(part(training, "Frozen weights"), expert * 2 * 2);
        QCOMPARE(part(estimateOf({"train.frozen_precision=nf4"}), "Frozen weights"), expert * 2 * 9 / 16);
        const Estimate previews = estimateOf({"preview.every=2"});
        QCOMPARE(previews.peakDuring, "previews");
        QCOMPARE(part(previews, "Frozen weights"), expert * 3 * 2);

        const int64_t tight = training.peakBytes - expert;
        const Estimate planned = estimateOf({"preview.every=2", "train.resident_blocks=auto"}, tight);
        QCOMPARE_LE(planned.peakBytes, tight);

        // A full fine-tuning: the gradients of one expert, and the rest of both.
        const Estimate whole = estimateOf({"model.lora_rank=0", "optimizer.kind=prodigy", "optimizer.lr=1"});
        QCOMPARE(part(whole, "Optimizer state"), expert * 2 * 16);
        QCOMPARE(part(whole, "Gradients"), expert * 4);
        QCOMPARE(part(whole, "16-bit weights"), expert * 2 * 2);
    }
};

REGISTER_TEST(TestExperts)

}  // namespace tst_experts

#include "tst_experts.moc"
