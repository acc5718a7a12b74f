#pragma once

// For tests that run `flow` and `distill` on the small random models.

#include "tests/support/runs.h"
#include "tests/support/video_models.h"
#include "trainer/config/loader.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/engine/reporting/preview_writer.h"
#include "trainer/engine/setup/data_loading.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/engine/step/train_state.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::testing {

/// A demo's config on the fixture `model`, with clips of 16×32 and two latent frames.
inline Config onFixture(const std::string& demo, const std::string& model, const TextList& overrides = {}) {
    const TextList small{"devices=cpu",        "model.path=" + videoFixture(model).string(),
                         "data.width=32",      "data.height=16",
                         "data.frames=5",      "train.steps=2",
                         "train.batch_size=2", "optimizer.warmup_steps=0",
                         "preview.every=0",    "preview.prompts=[a red ring]",
                         "checkpoint.every=0", "model.text_tokens=24"};
    return loadConfig(recipeCatalog(), inSource("configs/demo") / (demo + ".yaml"), joined(small, overrides));
}

inline RunFolder trained(const Config& config, const fs::path& folder,
                         const Job::RecipeFactory& make = makeRecipe) {
    Log log;
    const RunFolder run(folder);
    if (train(Job(config, make, log), run, log) != ExitCode::Done)
        throw std::runtime_error(readText(run.log()));
    return run;
}

inline std::string refusalOf(const Config& config) {
    Log log;
    return complaint([&] { const Job job(config, makeRecipe, log); });
}

/// A config's starting model, or with a `checkpoint` the trained one.
class LoadedRecipe {
public:
    explicit LoadedRecipe(const Config& config, const fs::path& checkpoint = {},
                          const Job::RecipeFactory& make = makeRecipe)
        : config_(config.with("cache.mode", std::string("off"))), recipe_(make(config_, log_)) {
        if (!checkpoint.empty())
            bindCheckpoint(*recipe_, checkpoint, readManifest(checkpoint), WeightKind::Trained);
        loadNetworks(*recipe_, Seed(), at::kCPU);
    }

    Recipe* operator->() const { return recipe_.get(); }

    /// Each preview's caption and its pixels [F,H,W,3] in [-1,1]. `chunks` gets the frames that come at once.
    std::vector<std::pair<std::string, Tensor>> previews(std::vector<int>* chunks = nullptr) {
        std::vector<std::pair<std::string, Tensor>> videos;
        const auto pixelsIn = [&](const Frames& frames) {
            if (chunks != nullptr) chunks->push_back(frames.count);
            return toPixels(toBytes(frames));
        };
        loadModel(*recipe_, Activity::Sampling);
        const Compute compute = Compute::choose(config_);
        EncoderRunner encoderRunner = makeEncoderRunner(*recipe_, config_, compute, log_);
        renderPreviews(
            *recipe_, compute, encoderRunner, {},
            [&](const std::string& caption, const Frames& frames) {
                videos.emplace_back(caption, pixelsIn(frames));
            },
            [] {},
            [&](const Frames& more) {
                videos.back().second = at::cat({videos.back().second, pixelsIn(more)});
            });
        return videos;
    }
    Tensor preview() { return previews().at(0).second; }

    fs::path exported(const fs::path& folder) const {
        fs::create_directories(folder);
        recipe_->exportTo(folder, at::kFloat);
        return folder;
    }

private:
    Log log_;
    Config config_;
    std::unique_ptr<Recipe> recipe_;
};

}  // namespace reelsmith::testing
