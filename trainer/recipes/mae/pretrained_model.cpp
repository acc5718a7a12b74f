#include "trainer/recipes/mae/pretrained_model.h"

#include "trainer/hub/hub.h"

namespace reelsmith::mae {
namespace {

using Stack = VideoMaeConfig::Stack;

/// Takes the setting unless it is auto. If the size `isStored` in weights, the setting must equal it.
void overrideSize(const Config& config, const std::string& key, int64_t& size, bool isStored) {
    const auto* given = std::get_if<int64_t>(&config.value(key));
    if (given == nullptr) return;
    if (isStored && *given != size)
        config.reject(
            key, fmt::format("is {}, but the weights in model.path have {}; leave it at auto", *given, size));
    size = *given;
}

void overrideStack(const Config& config, const std::string& prefix, Stack& stack, bool isStored) {
    const int64_t defaultWidth = stack.width;
    overrideSize(config, prefix + "width", stack.width, isStored);
    overrideSize(config, prefix + "depth", stack.depth, isStored);
    overrideSize(config, prefix + "heads", stack.heads, false);
    if (stack.width != defaultWidth) stack.mlpWidth = 4 * stack.width;
    if (stack.heads == 0) {
        config.reject(prefix + "heads",
                      fmt::format("must be given: model.path does not say, and no published model is {} wide",
                                  stack.width));
    }
    if (stack.width % stack.heads != 0)
        config.reject(prefix + "heads",
                      fmt::format("{} heads do not divide a width of {}", stack.heads, stack.width));
}

VideoMaeConfig configOfCheckpoint(const Config& config, const VideoMaeCheckpoint& checkpoint) {
    VideoMaeConfig stored = checkpoint.config;
    const std::string& requested = config.text("model.size");
    std::string size = "base";  // for the decoder of an encoder that comes alone
    bool matchesRequest = requested == "auto";
    for (const std::string& name : config.schema().find("model.size")->choices) {
        if (name == "auto") continue;
        const Stack encoder = VideoMaeConfig::named(name).encoder;
        if (encoder.width != stored.encoder.width || encoder.depth != stored.encoder.depth) continue;
        size = name;
        matchesRequest |= name == requested;
    }
    if (!matchesRequest) {
        config.reject(
            "model.size",
            fmt::format("is {}, but the encoder in model.path is {} wide and {} deep; leave it at auto",
                        requested, stored.encoder.width, stored.encoder.depth));
    }
    if (!checkpoint.hasDecoder()) stored.decoder = VideoMaeConfig::named(size).decoder;
    return stored;
}

}  // namespace

PretrainedModel::PretrainedModel(const Config& config, Log& log) {
    if (const std::string& path = config.text("model.path"); !path.empty()) {
        config.blame("model.path", [&] { checkpoint_.emplace(resolveModelPath(path, log)); });
        config_ = configOfCheckpoint(config, checkpoint_.value());
    } else {
        const std::string& size = config.text("model.size");
        config_ = VideoMaeConfig::named(size == "auto" ? "base" : size);
    }
    const bool hasDecoder = checkpoint_ && checkpoint_->hasDecoder();
    if (checkpoint_ && !hasDecoder)
        log.warn("model.path holds only an encoder, so the decoder starts from random weights");
    overrideSize(config, "model.patch", config_.patch, checkpoint_.has_value());
    overrideSize(config, "model.tubelet", config_.tubelet, checkpoint_.has_value());
    if (config_.patchPixels() == 1)
        config.reject("model.patch", "a patch of one pixel has nothing to predict");
    overrideStack(config, "model.", config_.encoder, checkpoint_.has_value());
    overrideStack(config, "model.decoder_", config_.decoder, hasDecoder);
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
