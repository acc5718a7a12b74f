#include "trainer/recipes/common/stable_diffusion/motion_base.h"

namespace reelsmith {
namespace {

std::string baseModelName(int64_t textWidth) {
    if (textWidth == 768) return "Stable Diffusion 1.5";
    return textWidth == 1024 ? "Stable Diffusion 2" : fmt::format("a model with text {} wide", textWidth);
}

}  // namespace

// Modules for Stable Diffusion 1.5 have the shapes that 2.1 needs too, and all published ones are for 1.5.
void checkMotionModuleBase(const UNetMotionConfig& base, const MotionModuleInfo& stored,
                           const Config& config) {
    if (config.text("model.motion_module").empty() || config.flag("model.other_base")) return;
    const bool isPublishedSize = base.widths == UNetMotionConfig().widths;
    const int64_t trainedOn = stored.textWidth.value_or(isPublishedSize ? 768 : base.textWidth);
    if (trainedOn == base.textWidth) return;
    config.reject("model.motion_module",
                  fmt::format("is {} {}, but model.path is {}; model.other_base takes it all the same",
                              stored.textWidth ? "for" : "taken to be for", baseModelName(trainedOn),
                              baseModelName(base.textWidth)));
}

}  // namespace reelsmith
