#include "trainer/recipes/catalog/settings/motion_settings.h"

namespace reelsmith {

Setting resnetNormSetting() {
    return {
        .key = "model.resnet_norm",
        .label = "Resnet norms",
        .type = SettingType::Choice,
        .defaultValue = "auto",
        .help =
            "Whether the residual blocks normalise over the whole clip, as in v1, or each frame by itself.",
        .choices = {"auto", "pooled", "per_frame"},
        .fixedInRun = true};
}

Setting otherBaseSetting() {
    return {.key = "model.other_base",
            .label = "Allow another base",
            .type = SettingType::Flag,
            .defaultValue = "false",
            .help = "Take a motion module that was trained on another base model, such as 1.5's on 2.1."};
}

}  // namespace reelsmith
