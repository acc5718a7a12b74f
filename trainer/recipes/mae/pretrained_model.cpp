#include "trainer/recipes/mae/pretrained_model.h"

#include "trainer/hub/hub.h"

namespace reelsmith::mae {
namespace {

using Stack = VideoMaeConfig::Stack;

/// Takes the setting unless it is auto. A size that `isStored` can only be confirmed.
void choose(const Config& config, const std::string& key, int64_t& size, bool isStored) {
    const auto* given = std::get_if<int64_t>(&config.value(key));
    if (given == nullptr) return;
    if (isStored && *given != size)
        config.reject(
            key, fmt::format("is {}, but the weights in model.path have {}; leave it at auto", *given, size));
    size = *given;
}

void chooseStack(const Config& config, const std::string& prefix, Stack& stack, bool isStored) {
    const int64_t usualWidth = stack.width;
    choose(config, prefix + "width", stack.width, isStored);
    choose(config, prefix + "depth", stack.depth, isStored);
    choose(config, prefix + "heads", stack.heads, false);
    if (stack.width != usualWidth) stack.mlpWidth = 4 * stack.width;
    if (stack.heads == 0) {
        config.reject(prefix + "heads",
                      fmt::format("must be given: model.path does not say, and no published model is {} wide",
                                  stack.width));
    }
    if (stack.width % stack.heads != 0)
        config.reject(prefix + "heads",
                      fmt::format("{} heads do not divide a width of {}", stack.heads, stack.width));
}

VideoMaeConfig storedSizes(const Config& config, const VideoMaeCheckpoint& checkpoint) {
    VideoMaeConfig stored = checkpoint.config;
    const std::string& asked = config.text("model.size");
    std::string size = "base";  // for the decoder of an encoder that comes alone
    bool isAsked = asked == "auto";
    for (const std::string& name : config.schema().find("model.size")->choices) {
        if (name == "auto") continue;
        const Stack encoder = VideoMaeConfig::named(name).encoder;
        if (encoder.width != stored.encoder.width || encoder.depth != stored.encoder.depth) continue;
        size = name;
        isAsked |= name == asked;
    }
    if (!isAsked) {
        config.reject(
            "model.size",
            fmt::format("is {}, but the encoder in model.path is {} wide and {} deep; leave it at auto",
                        asked, stored.encoder.width, stored.encoder.depth));
    }
    if (!checkpoint.hasDecoder()) stored.decoder = VideoMaeConfig::named(size).decoder;
    return stored;
}

}  // namespace

PretrainedModel::PretrainedModel(const Config& config, Log& log) {
    if (const std::string& path = config.text("model.path"); !path.empty()) {
        config.blame("model.path", [&] { checkpoint_.emplace(resolveModelPath(path, log)); });
        sizes_ = storedSizes(config, checkpoint_.value());
    } else {
        const std::string& size = config.text("model.size");
        sizes_ = VideoMaeConfig::named(size == "auto" ? "base" : size);
    }
    const bool hasDecoder = checkpoint_ && checkpoint_->hasDecoder();
    if (checkpoint_ && !hasDecoder)
        log.warn("model.path holds only an encoder, so the decoder starts from random weights");
    choose(config, "model.patch", sizes_.patch, checkpoint_.has_value());
    choose(config, "model.tubelet", sizes_.tubelet, checkpoint_.has_value());
    if (sizes_.patchPixels() == 1)
        config.reject("model.patch", "a patch of one pixel has nothing to predict");
    chooseStack(config, "model.", sizes_.encoder, checkpoint_.has_value());
    chooseStack(config, "model.decoder_", sizes_.decoder, hasDecoder);
}

void PretrainedModel::bindTo(ParameterSet& parameters) const {
    if (!checkpoint_) return;
    const auto isNeeded = [&](const std::string& name) {
        return checkpoint_->hasDecoder() ||
               (name.starts_with(videoMaeEncoderPrefix) && !name.starts_with("videomae.layernorm."));
    };
    parameters.loader().bindPartial(checkpoint_->weights, isNeeded, "VideoMAE");
}

}  // namespace reelsmith::mae
