#include "trainer/config/recipe/follow_up.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/requirements.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::pose {
namespace {

DataRequirements requirements(const Config& config) {
    return {
        {.sizeMultiple = static_cast<int>(peekImageLatentFormat(peekVaeConfig(config)).spatialCompression)}};
}

/// The settings of stage 1, with the changes that RealisDance makes between its stages.
Config stageTwoConfig(Config config) {
    const auto set = [&](const std::string& key, Value value) {
        config = config.with(key, std::move(value));
    };
    set("model.stage", "2");
    set("data.images", "");
    set("train.batch_size", int64_t{1});
    if (config.real("train.pose_shuffle") == 0) set("train.pose_shuffle", 0.05);
    for (const char* key :
         {"optimizer.train_only", "optimizer.freeze", "optimizer.lr_ratios", "optimizer.no_decay"})
        set(key, TextList());
    for (const Setting& lora : loraSettings()) set(lora.key, lora.parse(lora.defaultValue.value()));
    return config;
}

std::optional<FollowUp> followUp(const Config& config) {
    if (config.text("model.stage") != "1") return std::nullopt;
    return FollowUp{
        .title = "Train stage 2",
        .summary = "A new run adds motion modules, and trains only those.",
        .fileName = "pose-stage-2.yaml",
        .config = stageTwoConfig(config),
        .inputs = {{.key = "data.frames",
                    .label = "Frames",
                    .type = SettingType::Integer,
                    .defaultValue = "16",
                    .help = "Frames in a clip",
                    .min = 2,
                    .max = static_cast<double>(config.integer("model.positions"))},
                   optionalPath(
                       "model.motion_module", "Motion module",
                       "An AnimateDiff file or hf:// address. Without one, the motion modules are new.")},
        .exportOverrides = {fmt::format("export.merge={}", config.integer("model.lora_rank") > 0)},
        .weightsKey = "model.checkpoint"};
}

}  // namespace

RecipeInfo info() {
    return {.data = DataKind::ClipsWithControls,
            .requirements = requirements,
            .requirementKeys = {"model.path", "model.vae"},
            .sampling = {.exampleClips = true,
                         .files = {"sample.reference", "sample.skeleton", "sample.hands", "sample.body"}},
            .lora = LoraExportInfo(),
            .followUp = followUp,
            .legacyDefaults = {{"data.short_clips", "spread"}}};
}

}  // namespace reelsmith::pose
