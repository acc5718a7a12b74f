#pragma once

// For tests that train the demo, in this process or with the real program.

#include <torch/csrc/autograd/function.h>

#include <QProcess>

#include "tests/support/recipe_cases.h"
#include "tests/support/testing.h"
#include "trainer/dataset/demo/demo_clips.h"
#include "trainer/engine/run_training.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::testing {

using Steps = std::vector<int64_t>;

/// Sees, and may change, each loss on its way from the recipe to the engine.
using LossFilter = std::function<Tensor(const Batch&, const Tensor& loss)>;

class FilteredRecipe : public Recipe {
public:
    FilteredRecipe(std::unique_ptr<Recipe> real, LossFilter filter)
        : real_(std::move(real)), filter_(std::move(filter)) {}

    std::vector<Network> networks() override { return real_->networks(); }
    Encoders encoders() const override { return real_->encoders(); }
    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        return real_->openData(config, log);
    }
    void preview(const PreviewContext& context) const override { real_->preview(context); }
    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        real_->exportTo(folder, type);
    }

    std::vector<Update> updates() const override {
        Update update = real_->updates().at(0);
        update.losses = [this, real = update.losses](const Batch& batch) {
            return Losses{{"loss", filter_(batch, real(batch).at("loss"))}};
        };
        return {update};
    }

private:
    std::unique_ptr<Recipe> real_;
    LossFilter filter_;
};

inline ExitCode trainDemo(const RunFolder& folder, const TextList& overrides = {},
                          const TrainingHooks& hooks = {}, const LossFilter& filter = {}) {
    const auto make = [&](const Config& config, Log& log) -> std::unique_ptr<Recipe> {
        if (!filter) return makeRecipe(config, log);
        return std::make_unique<FilteredRecipe>(makeRecipe(config, log), filter);
    };
    Log log;
    return train(Job(quickDemo(overrides), make, log), folder, log, hooks);
}

/// Does `work` once, when the run first reports `state` after `step`.
inline TrainingHooks atStep(int64_t step, const std::function<void()>& work,
                            RunState state = RunState::Training) {
    return {.onProgress = [=, done = false](const Progress& progress) mutable {
        if (progress.state == state && progress.step == step && !std::exchange(done, true)) work();
    }};
}

inline std::vector<double> column(const RunFolder& folder, const char* name) {
    std::vector<double> values;
    for (const MetricsRow& row : readMetrics(folder)) {
        if (!std::isnan(row[name])) values.push_back(row[name]);
    }
    return values;
}

inline std::vector<double> lossesOf(const TextList& overrides) {
    const Scratch scratch;
    trainDemo(RunFolder(scratch.path()), overrides);
    return column(RunFolder(scratch.path()), "loss");
}

inline double largestRelativeGap(const std::vector<double>& a, const std::vector<double>& b) {
    return (at::tensor(a) / at::tensor(b) - 1).abs().max().item<double>();
}

inline bool sameTensors(const fs::path& a, const fs::path& b) {
    const NamedTensors others = TensorFile(b).readAll();
    return std::ranges::all_of(TensorFile(a).readAll(),
                               [&](const auto& entry) { return entry.second.equal(others.at(entry.first)); });
}

/// Whether two checkpoints have the same position, counters and tensors.
inline bool sameState(const fs::path& a, const fs::path& b) {
    const Manifest first = readManifest(a);
    const Manifest second = readManifest(b);
    const auto same = [&](const auto& file) {
        return file.first == "config.yaml" || sameTensors(a / file.first, b / file.first);
    };
    return first.samples == second.samples && first.counters == second.counters &&
           first.files.size() == second.files.size() && std::ranges::all_of(first.files, same);
}

/// How many operations, parameters aside, the backward pass from `result` has.
inline size_t graphSize(const Tensor& result) {
    std::set<const torch::autograd::Node*> seen;
    for (std::vector<const torch::autograd::Node*> open{result.grad_fn().get()}; !open.empty();) {
        const auto* node = open.back();
        open.pop_back();
        if (node == nullptr || node->next_edges().empty() || !seen.insert(node).second) continue;
        for (const auto& edge : node->next_edges()) open.push_back(edge.function.get());
    }
    return seen.size();
}

/// Four demo clips with the given caption, or with none. Returns the setting that selects them.
inline std::string copyClips(const Scratch& scratch, const std::string& name, const char* caption) {
    fs::create_directories(scratch / name);
    for (const std::string stem : {"0000", "0001", "0002", "0003"}) {
        fs::copy(demoClips(quickDemo().text("data.path")) / (stem + ".mp4"), scratch / name);
        if (caption != nullptr) scratch.write(fs::path(name) / (stem + ".txt"), caption);
    }
    return "data.path=" + (scratch / name).string();
}

inline TextList demoArguments(const std::string& command, const fs::path& run,
                              const TextList& overrides = {}) {
    TextList arguments{command, inSource("configs/demo/text2video.yaml"), "--run-dir", run};
    for (const auto& setting : quickDemoSettings(overrides))
        arguments.insert(arguments.end(), {"--set", setting});
    return arguments;
}

inline Outcome engine(const TextList& arguments) {
    return runProgram(enginePath(), arguments);
}

inline void startEngine(QProcess& process, const TextList& arguments) {
    QStringList words;
    for (const auto& argument : arguments) words << QString::fromStdString(argument);
    process.start(enginePath().c_str(), words);
}

inline std::vector<uint8_t> pixelsOf(const fs::path& video) {
    return readAllFrames(video, probeVideo(video)).rgb;
}

}  // namespace reelsmith::testing
