#include "trainer/engine/recipe.h"

#include "trainer/dataloader/clip_source.h"

namespace reelsmith {

std::vector<ParameterSet*> Encoders::textNetworks() const {
    std::vector<ParameterSet*> all;
    if (text) all.push_back(text->parameters);
    for (const TextInput& input : moreText) {
        if (std::ranges::count(all, input.encoder.parameters) == 0) all.push_back(input.encoder.parameters);
    }
    return all;
}

std::vector<ParameterSet*> Encoders::networks() const {
    std::vector<ParameterSet*> all = textNetworks();
    if (clips) all.push_back(clips->parameters);
    if (decoder != nullptr) all.push_back(decoder);
    return all;
}

void Recipe::visualizeBatch(const Batch& batch, const PreviewSink& sink) const {
    if (!batch.tensors.contains("video")) return;
    for (size_t i = 0; i < batch.captions.size(); ++i)
        sink(batch.captions[i], toFrames(toPixels(batch.tensors.at("video")[static_cast<int64_t>(i)])));
}

}  // namespace reelsmith
