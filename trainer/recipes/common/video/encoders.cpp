#include "trainer/recipes/common/video/encoders.h"

#include "trainer/dataset/scan/encoded_clip.h"

namespace reelsmith {

CachedEncoder latentEncoder(VideoVae& vae) {
    return {latentMeanName, &vae.parameters(), vae.cacheKey(), [&vae](const Tensor& pixels) {
                return NamedTensors{{latentMeanName, vae.encode(pixels.unsqueeze(0))[0]}};
            }};
}

CachedEncoder imageEncoder(const ImageEncoder& encoder) {
    return {encoder.name, encoder.parameters, encoder.cacheKey,
            [encoder](const Tensor& pixels) { return NamedTensors{{encoder.name, encoder.encode(pixels)}}; }};
}

CachedEncoder promptEncoder(std::string name, TextEncoder& encoder, TextInput::TextOf textOf) {
    return {
        std::move(name), &encoder.parameters(), encoder.cacheKey(),
        [&encoder](const Tensor& ids) { return NamedTensors{{textEmbeddingName, encoder.encode(ids)}}; },
        TextInput{std::bind_front(&TextEncoder::tokenize, &encoder), encoder.maxTokens(), std::move(textOf)}};
}

CachedEncoder negativePromptEncoder(TextEncoder& encoder, TextInput::TextOf textOf) {
    CachedEncoder cached = promptEncoder(negativeEmbeddingName, encoder, std::move(textOf));
    cached.text->tokenize = std::bind_front(&TextEncoder::tokenizeNegative, &encoder);
    return cached;
}

}  // namespace reelsmith
