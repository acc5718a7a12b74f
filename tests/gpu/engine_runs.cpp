// The real engine on the device, against itself in fp32 on the CPU.

#include "engine_runs.h"

#include <set>

#include "engine_process.h"
#include "trainer/run/metrics/metrics.h"
#include "trainer/weights/files/tensor_file.h"

namespace reelsmith::gpu {
namespace {

using testing::joined;
using Rows = std::vector<MetricsRow>;

constexpr int64_t comparedSteps = 4;
/// Enough for fp16 to skip its first updates while it finds a loss scale.
constexpr int64_t frozenSteps = 24;

/// The weights of a checkpoint less their averages, in a row.
Tensor emaLag(const fs::path& checkpoint) {
    std::vector<Tensor> lags;
    for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(checkpoint), {})) {
        if (file.stem().extension() != ".ema") continue;
        const TensorFile weights((checkpoint / file.stem().stem()) += ".safetensors");
        for (const auto& [name, average] : TensorFile(file).readAll())
            lags.push_back((weights.read(name) - average).flatten());
    }
    return at::cat(lags);
}

class EngineChecks {
public:
    EngineChecks(Checks& checks, const EngineCase& engineCase) : checks_(&checks), engineCase_(&engineCase) {
        const testing::RecipeCase& recipe = engineCase.recipe;
        // Dropout masks differ from one kind of device to another.
        common_ =
            joined(recipe.briefSettings(),
                   recipe.supported(
                       {"model.dropout=0", "model.lora_dropout=0", "train.tf32=false", "train.batch_size=2",
                        "optimizer.lr=1e-3", "optimizer.schedule=constant", "critic.updates=1",
                        "cache.path=" + (engineCase.folder / "cache").string(),
                        "devices=" + checks.device().str(), fmt::format("train.steps={}", comparedSteps)}));
        const std::string kind = loadConfig(recipeCatalog(), recipe.file(), {}).schema().recipe;
        if (!engineCase.clips.empty() && kind != "pose" && kind != "distill")
            common_.push_back("data.path=" + engineCase.clips.string());
    }

    void run() {
        const at::ScalarType narrow = checks_->supports(at::kBFloat16) ? at::kBFloat16 : at::kHalf;
        attempt("on the CPU", [&] {
            exact_ = train({"devices=cpu", "train.precision=fp32"});
            frozenReference_ = train(joined(frozenByLr(), {"devices=cpu", "train.precision=fp32",
                                                           fmt::format("train.steps={}", frozenSteps)}));
        });
        if (frozenReference_.empty()) return;
        compareTraining("fp32", {"train.precision=fp32"}, exact_, 2e-3);
        if (narrow == at::kBFloat16) compareTraining("bf16", {"train.precision=bf16"}, exact_, 1e-1);
        compareTraining("fp16", joined(frozenByLr(), {"train.precision=fp16"}), frozenReference_, 3e-2);
        compareTraining(
            nameOf(narrow) + " with every memory setting",
            joined(frozenByLr(),
                   {"train.precision=" + nameOf(narrow), "train.activation_checkpointing=true",
                    "train.frozen_precision=int8", "train.resident_blocks=2", "optimizer.kind=adamw8bit",
                    "ema.decay=0.9", "ema.start=0", "parallel.offload_ema=true", "preview.every=4"}),
            frozenReference_, 2e-1);
        attempt("after kill -9", [&] { checkContinuing(); });
        if (engineCase_->gpus < 2) return;
        for (const std::string strategy : {"ddp", "full"}) {
            compareTraining("two GPUs under " + strategy,
                            {"train.precision=fp32", "devices=[cuda:0,cuda:1]", "train.batch_size=1",
                             "parallel.strategy=" + strategy},
                            exact_, 2e-3);
        }
    }

private:
    /// With weights that do not move, a batch gives the same values whichever updates were skipped before it.
    TextList frozenByLr() const {
        return engineCase_->recipe.supported({"optimizer.lr=1e-12", "critic.lr=1e-12"});
    }

    std::string label(const std::string& what) const {
        return fmt::format("{}: {}", engineCase_->recipe.name, what);
    }

    void attempt(const std::string& what, const std::function<void()>& work) {
        try {
            work();
        } catch (const std::exception& error) {
            checks_->expect(label(what), false, messageOf(error));
        }
    }

    RunFolder newRun() { return RunFolder(engineCase_->folder / std::to_string(++runs_)); }

    EngineProcess start(const RunFolder& run, const TextList& settings) const {
        TextList arguments{"train", engineCase_->recipe.file(), "--run-dir", run.root()};
        for (const std::string& setting : joined(common_, settings)) arguments.push_back("--set=" + setting);
        return {arguments, engineCase_->folder / "log"};
    }

    Rows train(const TextList& settings) {
        const RunFolder run = newRun();
        start(run, settings).wait();
        return readMetrics(run);
    }

    /// Rows are matched by their batch.
    void compareRows(const std::string& what, const Rows& rows, const Rows& reference, double bound) const {
        for (const char* metric : {"loss", "grad_norm"}) {
            std::vector<double> actual;
            std::vector<double> expected;
            for (const MetricsRow& row : rows) {
                const auto twin = std::ranges::find(reference, row["epoch"],
                                                    [](const MetricsRow& other) { return other["epoch"]; });
                if (twin == reference.end()) throw std::runtime_error("too many updates were skipped");
                actual.push_back(row[metric]);
                expected.push_back((*twin)[metric]);
            }
            checks_->compare(label(fmt::format("{}: {}", what, metric)), at::tensor(actual),
                             at::tensor(expected), bound);
        }
    }

    void compareTraining(const std::string& what, const TextList& settings, const Rows& reference,
                         double bound) {
        attempt(what, [&] { compareRows(what, train(settings), reference, bound); });
    }

    void checkContinuing() {
        const RunFolder run = newRun();
        const TextList settings{"train.precision=fp32", "checkpoint.every=2", "preview.every=1000",
                                "ema.decay=0.5", "ema.start=0"};
        const TextList offloading{"parallel.offload_ema=true"};
        start(run, joined(joined(settings, offloading), {"train.steps=1000"})).wait([&] {
            return !run.checkpointSteps().empty();
        });
        const int64_t end = run.checkpointSteps().back() + 2;
        const TextList toTheEnd = joined(settings, {fmt::format("train.steps={}", end)});
        start(run, joined(toTheEnd, offloading)).wait();
        const RunFolder unbroken = newRun();
        start(unbroken, toTheEnd).wait();
        compareRows("after kill -9", readMetrics(run), readMetrics(unbroken), 2e-3);
        // Adam makes whole steps of gradients that are only rounding, hence the wide bound.
        checks_->compare(label("after kill -9: the offloaded average"), emaLag(run.checkpoint(end)),
                         emaLag(unbroken.checkpoint(end)), 1e-1);

        const fs::path exported = engineCase_->folder / "export";
        EngineProcess({"export", run.root(), "--out", exported}, engineCase_->folder / "log").wait();
        checks_->expect(label("previews and an export"),
                        !fs::is_empty(run.sample(end)) && !fs::is_empty(exported));
    }

    Checks* checks_;
    const EngineCase* engineCase_;
    TextList common_;
    Rows exact_;
    Rows frozenReference_;
    int runs_ = 0;
};

}  // namespace

void checkEngine(Checks& checks, const EngineCase& engineCase) {
    EngineChecks(checks, engineCase).run();
}

}  // namespace reelsmith::gpu
