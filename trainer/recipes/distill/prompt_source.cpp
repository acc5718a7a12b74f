#include "trainer/recipes/distill/prompt_source.h"

#include <cstring>

namespace reelsmith::distill {

PromptSource::PromptSource(const Config& config, Shape latents, Log& log)
    : prompts_(config, log, config.text("train.text") == "checked"), latents_(std::move(latents)) {
    const auto first = prompts_.firstFrameShape();
    if (!first) return;
    if (Shape{first->height, first->width, first->channels} != Shape(latents_.begin() + 1, latents_.end())) {
        config.reject("data.path", fmt::format("its latents are {}×{} with {} channels, but data.width, "
                                               "data.height and the model come to {}×{} with {}",
                                               first->width, first->height, first->channels, latents_[2],
                                               latents_[1], latents_[3]));
    }
    if (latents_[0] < 2) config.reject("data.frames", "leaves nothing to make after the first frame");
}

const std::string& PromptSource::laterPrompt(int64_t index) const {
    return prompts_.hasLaterPrompts() ? prompts_.laterPrompt(datasetIndex(index))
                                      : prompts_.prompt(datasetIndex(index));
}

FrameRange PromptSource::frameRange(int64_t index) const {
    Seed mixed = Seed() / caption(index);
    if (prompts_.hasLaterPrompts()) mixed = mixed / laterPrompt(index);
    return {mixed.bits()};
}

std::string PromptSource::bucketName(int /*bucket*/) const {
    return fmt::format("{}×{}×{} latents, made from {}", latents_[2], latents_[1], latents_[0],
                       prompts_.firstFrameShape()   ? "a first frame"
                       : prompts_.hasLaterPrompts() ? "two prompts"
                                                    : "a prompt");
}

NamedTensors PromptSource::load(const SampleRequest& request) const {
    if (!prompts_.firstFrameShape()) return {};
    const std::vector<uint16_t> bits = prompts_.firstFrame(datasetIndex(request.index));
    const Tensor frame = at::empty({1, latents_[3], latents_[1], latents_[2]}, at::kHalf);
    std::memcpy(frame.data_ptr(), bits.data(), frame.nbytes());
    return {{firstFrameName, frame.movedim(1, 3)}};
}

}  // namespace reelsmith::distill
