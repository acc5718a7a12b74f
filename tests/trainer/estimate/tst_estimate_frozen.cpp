// Estimates and advice for a large frozen model on a GPU, whose every tensor has a known size.

#include "tests/support/estimates.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/estimate/dry_run/dry_run.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/nn/layers.h"
#include "trainer/weights/lora_files.h"

namespace tst_estimate_frozen {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr int64_t depth = 12;
constexpr int64_t width = 8192;
constexpr int64_t block = width * width;
constexpr int64_t rank = 4;
constexpr int64_t adapters = depth * 2 * rank * width;
constexpr int64_t embeddingRows = 64;

struct Tower {
    Tower(int64_t blocks, int64_t adapterRank) {
        parameters.lora = {.rank = adapterRank, .targets = [](const std::string&) { return true; }};
        layers.reserve(blocks);
        for (int64_t i = 0; i < blocks; ++i) {
            layers.emplace_back(Weights(parameters) / i, width, width, Linear::Options{.bias = false});
            (Weights(parameters) / i).markBlock();
        }
        parameters.freeze([](const std::string& name) { return !isLoraKey(name); });
    }

    Tensor operator()(Tensor x) const {
        for (const Linear& layer : layers)
            x = checkpointBlock({x}, [&layer](const Tensors& in) { return layer(in[0]); });
        return x;
    }

    ParameterSet parameters;
    std::vector<Linear> layers;
};

struct TowerOptions {
    int64_t vocabulary = 8;
    int64_t textBlocks = 0;
    int64_t decoderBlocks = 0;
    bool embedsFirst = false;
    int64_t criticEvery = 0;  ///< 0 for no critic, which is not averaged
    bool hasNegative = false;
};

/// The demo's clips and settings, with networks that only a dry run can afford.
class TowerRecipe final : public FilteredRecipe {
public:
    TowerRecipe(const Config& config, Log& log, TowerOptions options)
        : FilteredRecipe(makeRecipe(config, log), {}),
          options_(options),
          critic_(options.criticEvery > 0 ? depth : 0, rank),
          text_(options.textBlocks, 0),
          decoder_(options.decoderBlocks, 0),
          table_((Weights(text_.parameters) / "table").parameter("weight", {options.vocabulary, width}, {})) {
    }

    std::vector<Network> networks() override {
        return {{"model", &model_.parameters, true},
                {"critic", &critic_.parameters, options_.criticEvery > 0, /*usesEma=*/false},
                {"text", &text_.parameters, false},
                {"decoder", &decoder_.parameters, false}};
    }

    Encoders encoders() const override {
        const auto encode = [this](const Tensor& ids) {
            return NamedTensors{{textEmbeddingName, text_(at::embedding(*table_, ids))}};
        };
        const auto tokenize = [](const std::string& text) { return std::vector<int64_t>(text.size() + 1); };
        const auto encoder = [&](const char* name, TextInput::TextOf textOf) {
            return CachedEncoder{name, &text_.parameters, "", encode,
                                 TextInput{tokenize, embeddingRows, std::move(textOf)}};
        };
        Encoders all{.list = {encoder(textEmbeddingName, nullptr)},
                     .tokenizeCaption = tokenize,
                     .decoder = &decoder_.parameters,
                     .embedsFirst = options_.embedsFirst};
        if (options_.hasNegative)
            all.list.push_back(encoder("negative", [](const auto&, int64_t) { return "123456789"; }));
        return all;
    }

    std::vector<Update> updates() const override {
        const auto lossOf = [this](const Tower& tower) {
            return [&tower, name = options_.hasNegative ? "negative" : textEmbeddingName](
                       const Batch& batch) { return Losses{{"loss", tower(batch.tensors.at(name)).mean()}}; };
        };
        std::vector<Update> all{{"model", {"model"}, lossOf(model_)}};
        if (options_.criticEvery > 0)
            all.push_back({"critic", {"critic"}, lossOf(critic_), options_.criticEvery});
        return all;
    }

    void preview(const PreviewContext& context) const override { decoder_(model_(context.embed("a"))); }

private:
    TowerOptions options_;
    Tower model_{depth, rank};
    Tower critic_;
    mutable Tower text_;
    mutable Tower decoder_;
    Parameter table_;
};

CheckReport onGpu(const TextList& settings, TowerOptions options = {}, EstimateLimits limits = {}) {
    limits.onGpu = true;
    limits.make = [options](const Config& config, Log& log) {
        return std::make_unique<TowerRecipe>(config, log, options);
    };
    return reportOn(
        quickDemo(joined({"train.batch_size=1", "train.activation_checkpointing=true"}, settings)), limits);
}

Estimate estimateOf(const TextList& settings, TowerOptions options = {}) {
    return onGpu(settings, options).estimate.value();
}

double hostGigabytes(const TextList& settings) {
    const CheckReport report = onGpu(settings);
    const std::string text = std::map(report.facts.begin(), report.facts.end()).at("Host memory");
    return std::stod(text) / (text.find("MB;") == std::string::npos ? 1 : 1000);
}

TextList asSettings(const SuggestedSettings& proposal) {
    TextList settings;
    for (const auto& [key, value] : proposal) settings.push_back(fmt::format("{}={}", key, value));
    return settings;
}

}  // namespace

class TestEstimateFrozen : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachStoragePolicyTakesWhatItShould_data() {
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<int64_t>("kept");
        QTest::addColumn<int64_t>("inTransit");
        const auto row = [](const std::string& precision, int resident, int64_t kept, int64_t inTransit) {
            QTest::addRow("%s, %d", precision.c_str(), resident)
                << TextList{"train.frozen_precision=" + precision,
                            fmt::format("train.resident_blocks={}", resident)}
                << kept << inTransit;
        };
        const int64_t scales = 2 * depth * width;
        row("fp32", 0, 4 * depth * block, 0);
        row("bf16", 0, 2 * depth * block, 0);
        row("int8", 0, depth * block + scales, 2 * block);
        row("bf16", 5, block * 2 * 3, block * 2 * 2);
        row("int8", 5, 3 * block + scales, 3 * block);
        row("nf4", 0, depth * block * 9 / 16, 2 * block);
        row("nf4", 5, 3 * block * 9 / 16, 2 * block + block * 9 / 16);
        row("bf16", depth, 2 * depth * block, 0);
    }

    void eachStoragePolicyTakesWhatItShould() {
        QFETCH(TextList, settings);
        const Estimate estimate = estimateOf(settings);
        QCOMPARE(estimate.peakDuring, "training");
        QTEST(part(estimate, "Frozen weights"), "kept");
        QTEST(part(estimate, "Blocks in transit"), "inTransit");
        QCOMPARE(part(estimate, "16-bit weights") >= 2 * block, settings[0].ends_with("fp32"));
    }

    void swappedBlocksCountOnTheHost() {
        const double added = hostGigabytes({"train.resident_blocks=4"}) - hostGigabytes({});
        QVERIFY2(std::abs(added - 2e-9 * (depth - 2) * block) < 0.1, std::to_string(added).c_str());
    }

    void trainingNeverSeesTheTextEncodersTable() {
        const TextList settings{"parallel.offload_frozen=true", "train.batch_size=2048"};
        const Estimate estimate = estimateOf(settings, {.vocabulary = 4 * width});
        QCOMPARE(estimate.peakDuring, "training");
        QVERIFY(part(estimate, "Blocks in transit") <= block * 2 * 2);
        const Estimate small =
            estimateOf(joined(settings, {"train.batch_size=1"}), {.vocabulary = 4 * width});
        QCOMPARE(small.peakDuring, "encoding");
        QCOMPARE(part(small, "Blocks in transit"), block * 4 * 4);
    }

    void previewsHoldOnlyTheEncodersThatTheyNeed() {
        const auto frozenBlocks = [](const char* previews, bool embedsFirst) {
            const TowerOptions options{.textBlocks = 3, .decoderBlocks = 4, .embedsFirst = embedsFirst};
            return part(estimateOf({"train.frozen_precision=bf16", previews}, options), "Frozen weights") /
                   (2 * block);
        };
        QCOMPARE(frozenBlocks("preview.every=0", false), depth);  // the encoder has gone before it loads
        QCOMPARE(frozenBlocks("preview.every=2", false), depth + 3 + 4);
        QCOMPARE(frozenBlocks("preview.every=2", true), depth + 4);
    }

    void aNetworkThatIsNotAveragedHasNoAverage() {
        const Estimate plain = estimateOf({}, {.criticEvery = 1});
        const Estimate averaged = estimateOf({"ema.decay=0.9"}, {.criticEvery = 1});
        QCOMPARE(averaged.trainableParameters, 2 * adapters);
        QCOMPARE(part(averaged, "Moving average"), 4 * adapters);
        QCOMPARE((averaged.checkpointBytes - plain.checkpointBytes) / adapters, 4);
    }

    void anUpdateWorksOnlyWhenItIsDue() {
        const auto products = [](int64_t every) {
            const auto make = [every](const Config& config, Log& log) {
                return std::make_unique<TowerRecipe>(config, log, TowerOptions{.criticEvery = every});
            };
            Log log;
            const Job job(quickDemo(), make, log);
            const DryRun dryRun =
                performDryRun(job, job.config, make, loadExampleSamples(job.data.training()));
            double sum = 0;
            for (const auto& [kernel, amount] : dryRun.meanStep)
                sum += kernel.kind == KernelClass::Kind::Matmul ? amount : 0;
            return sum;
        };
        QCOMPARE(products(4) / products(0), 1.25);
    }

    void everyTextIsCachedWithItsOwnRows() {
        const int64_t added = estimateOf({}, {.hasNegative = true}).cacheBytes - estimateOf({}).cacheBytes;
        QCOMPARE(added, width * 10 * 4 + 4096);
    }

    void theProposalFitsAndSwapsNoMoreThanItMust() {
        const int64_t memory =
            estimateOf({"train.frozen_precision=bf16", "train.resident_blocks=7"}).peakBytes + block;
        const CheckReport report = onGpu({}, {}, {.memory = memory});
        QCOMPARE(asSettings(report.proposal),
                 (TextList{"train.frozen_precision=bf16", "train.resident_blocks=7"}));
        VERIFY_CONTAINS(allOf(report.advice),
                        "if you set train.frozen_precision to bf16, train.resident_blocks to 7.");
        VERIFY_CONTAINS(allOf(report.advice), "Setting train.frozen_precision to int8 saves");
        QVERIFY(CheckReport::fromJson(report.toJson()).proposal == report.proposal);
        QVERIFY(onGpu(asSettings(report.proposal), {}, {.memory = memory}).advice.empty());
        QVERIFY(onGpu({}, {}, {.memory = 1000}).proposal.empty());
    }

    void aSmallHostGetsEightBitsInPlaceOfSwapping() {
        const EstimateLimits limits{
            .memory = estimateOf({"train.frozen_precision=int8"}).peakBytes + block / 2,
            .host = static_cast<int64_t>(1e9 * hostGigabytes({})) + 2 * block};
        QCOMPARE(asSettings(onGpu({}, {}, limits).proposal), TextList{"train.frozen_precision=int8"});
    }

    void fourBitsAreProposedWhereEightDoNotFit() {
        const EstimateLimits limits{
            .memory = estimateOf({"train.frozen_precision=nf4"}).peakBytes + block / 2,
            .host = static_cast<int64_t>(1e9 * hostGigabytes({})) + block};
        QCOMPARE(asSettings(onGpu({}, {}, limits).proposal), TextList{"train.frozen_precision=nf4"});
    }
};

REGISTER_TEST(TestEstimateFrozen)

}  // namespace tst_estimate_frozen

#include "tst_estimate_frozen.moc"
