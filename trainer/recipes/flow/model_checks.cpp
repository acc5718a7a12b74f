#include "trainer/recipes/flow/model_checks.h"

#include "trainer/dataset/captions/trigger_word.h"
#include "trainer/dataset/scan/encoded_clip.h"

namespace reelsmith::flow {
namespace {

/// Detects pre-encoded text embeddings whose padding is not zeroed. diffusers gives a mask with those, but a
/// clip's file has no place for one. Only the first few files are read.
bool hasUnmaskedPadding(const ClipDataset& dataset) {
    constexpr int64_t maxFiles = 8;
    int64_t read = 0;
    for (int64_t i = 0; i < dataset.size() && read < maxFiles; ++i) {
        const Clip clip = dataset.clip(i);
        if (!clip.hasTextEmbedding) continue;
        if (!TensorFile(clip.path).read(textEmbeddingName)[-1].any().item<bool>()) return false;
        ++read;
    }
    return read > 0;
}

}  // namespace

void expectSettingsSuit(const Config& config, const VideoModel& model) {
    const auto expectUnset = [&](const char* key, const char* kind) {
        if (config.hasDefaultValue(key)) return;
        config.reject(key, fmt::format("is for {}, and model.path is {}", kind, model.name()));
    };
    if (model.denoisers().size() == 1) {
        for (const char* key :
             {"model.low_noise", "model.experts", "model.boundary", "preview.guidance_low_noise"})
            expectUnset(key, "a model with two experts");
    }
    if (model.imageComponents().empty())
        expectUnset("model.image_encoder", "a model that takes CLIP's tokens");
    if (!model.takesCleanFirstFrame())
        expectUnset("train.first_frame", "a model that does both text- and image-to-video");
}

void expectClipsSuit(const Config& config, const ClipSource& clips, const Pipeline& pipeline) {
    const int64_t patchSize = pipeline.model->family().spec().patchSize;
    for (const Bucket& bucket : clips.dataset().buckets()) {
        if (bucket.size.width % patchSize == 0 && bucket.size.height % patchSize == 0) continue;
        config.reject("data.path",
                      fmt::format("{} has latents of {}×{}, and the transformer needs sides that {} divides",
                                  clips.name(bucket.members.front()), bucket.size.width, bucket.size.height,
                                  patchSize));
    }
    if (config.text("train.text") == "checked" && !TriggerWord::from(config).isEnforced() &&
        hasUnmaskedPadding(clips.dataset())) {
        config.reject("data.path",
                      "the clips' text embeddings end in no row of zeros, so their padding would be "
                      "taken for words; zero it, or set train.text to as_given if they have none");
    }
}

}  // namespace reelsmith::flow
