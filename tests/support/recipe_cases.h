#pragma once

// Every recipe at a tiny size, for the tests of what the engine promises of all of them. It needs no Qt.

#include "trainer/base/installation.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::testing {

inline TextList joined(TextList first, const TextList& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

struct RecipeCase {
    std::string name;
    std::string config;          ///< under configs/demo
    TextList settings;           ///< which make it small, and switch on its random draws
    int64_t stop = 1;            ///< the step at which a test interrupts it
    bool hasOwnNetworks = true;  ///< false if an earlier case runs the same layers

    fs::path file() const { return sharedFolder("configs") / "demo" / config; }

    /// Those of `wanted` that the recipe has.
    TextList supported(TextList wanted) const {
        const Schema& schema = loadConfig(recipeCatalog(), file(), {}).schema();
        std::erase_if(wanted, [&](const std::string& setting) {
            return schema.find(setting.substr(0, setting.find('='))) == nullptr;
        });
        return wanted;
    }

    /// `settings`, with the cache in use, no warm-up and the shortest previews, which come only when asked
    /// for.
    TextList briefSettings() const {
        return joined(settings,
                      supported({"cache.mode=ahead", "train.accumulate=1", "optimizer.warmup_steps=0",
                                 "checkpoint.every=0", "validation.every=0", "validation.draws=1",
                                 "preview.every=0", "preview.prompts=[one]", "preview.later_prompts=[]",
                                 "preview.clips=1", "preview.steps=2"}));
    }
};

inline std::vector<RecipeCase> recipeCases() {
    const TextList tiny{"data.path=demo://falling-shapes", "data.frames=2", "data.width=32",
                        "data.height=32"};
    const TextList prompted = joined(tiny, {"cache.mode=off", "train.caption_dropout=0.5"});
    const TextList dancers{"data.path=demo://other-dancers",
                           "validation.path=",
                           "data.width=32",
                           "data.height=32",
                           "data.min_scale=0.5",
                           "preview.frames=2",
                           "train.reference_dropout=0.4"};
    const TextList gliding{"data.frames=5", "data.width=32", "data.height=32"};
    const TextList distilled{"data.width=32", "data.height=32", "critic.updates=2", "critic.lr=1e-3"};
    return {
        {"text2video", "text2video.yaml", joined(prompted, {"model.dropout=0.1"})},
        {"text2video, LoRA", "text2video.yaml",
         joined(prompted, {"model.lora_rank=2", "model.lora_alpha=32", "model.lora_dropout=0.5",
                           "model.lora_targets=['*']", "train.activation_checkpointing=true"})},
        {"mae",
         "mae.yaml",
         {"data.path=demo://falling-shapes", "data.frames=4", "model.drop_path=0.5", "validation.clips=2"}},
        {"mae, recomputed",
         "mae.yaml",
         {"data.synthetic=true", "model.drop_path=0.5", "validation.clips=0",
          "train.activation_checkpointing=true"},
         1,
         false},
        {"autoencoder", "base/autoencoder.yaml", tiny},
        {"animatediff", "animatediff.yaml", joined(prompted, {"train.activation_checkpointing=true"})},
        {"animatediff, LoRA", "animatediff.yaml",
         joined(prompted, {"model.train=image", "data.frames=1", "model.lora_rank=2"})},
        {"outpaint", "outpaint.yaml",
         joined(prompted, {"validation.clips=0", "data.frames=3", "data.max_stride=2",
                           "train.multi_scale=true", "train.anchor_dropout=0.5"})},
        {"wan, LoRA", "wan.yaml",
         joined(gliding, {"model.lora_dropout=0.2", "train.caption_dropout=0.5",
                          "train.activation_checkpointing=true"})},
        {"wan, image-to-video", "wan-i2v.yaml",
         joined(gliding, {"data.path=demo://gliding-rings", "preview.images=[]",
                          "train.activation_checkpointing=true"})},
        {"wan, experts", "wan-experts.yaml", joined(gliding, {"train.activation_checkpointing=true"}), 2},
        {"sana", "base/sana.yaml",
         joined(gliding, {"model.from_scratch=false", "data.path=demo://gliding-rings"})},
        {"distill, stopped before the average", "distill.yaml", joined(distilled, {"ema.start=3"}), 2},
        {"distill, stopped as it starts", "distill.yaml",
         joined(distilled, {"ema.start=2", "rollout.most_frames=21", "rollout.exit=per_chunk",
                            "train.activation_checkpointing=true"}),
         2, false},
        {"distill, stopped after it", "distill.yaml", joined(distilled, {"ema.start=1", "model.lora_rank=2"}),
         3},
        {"pose, stage 1", "pose.yaml", dancers},
        {"pose, stage 2", "pose.yaml",
         joined(dancers,
                {"model.stage=2", "data.frames=2", "optimizer.train_only=[motion_modules, pose_guider]",
                 "train.pose_shuffle=0.5", "train.activation_checkpointing=true"})},
    };
}

}  // namespace reelsmith::testing
