#include "trainer/dataloader/encoder_runner.h"

#include <ATen/core/grad_mode.h>
#include <fmt/ranges.h>
#include <torch/version.h>

#include "trainer/base/errors.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/ops/autocast.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {

namespace {

Tensor paddedTo(int64_t rows, const Tensor& embedding) {
    const int64_t padding = rows - embedding.size(0);
    return padding > 0 ? at::constant_pad_nd(embedding, {0, 0, 0, padding}) : embedding;
}

}  // namespace

EncoderRunner::EncoderRunner(Encoders encoders, Options options, Log& log)
    : encoders_(std::move(encoders)), options_(std::move(options)) {
    const CacheOptions& cache = options_.cache;
    if (encoders_.list.empty() || cache.mode == CacheOptions::Mode::Off) return;
    cache_.emplace(cache.folder, cache.maxBytes, log);
    fingerprintEncoders();
}

void EncoderRunner::fingerprintEncoders() {
    std::map<const ParameterSet*, std::string> weights;
    for (const CachedEncoder& encoder : encoders_.list) {
        const ParameterSet* network = encoder.parameters;
        if (!weights.contains(network)) weights[network] = digest(*network);
        const at::ScalarType precision = computeDtype(network->autocastPolicy, options_.precision);
        fingerprints_[encoder.name] =
            digest(fmt::format("{} {} {} {} {} {}", encoder.cacheKey, weights.at(network), options_.hardware,
                               c10::toString(precision), options_.numerics, TORCH_VERSION));
    }
}

std::string EncoderRunner::clipKey(const std::string& name, const std::string& content) const {
    return !cache_ || content.empty() ? "" : digest(fingerprints_.at(name) + content);
}

std::vector<std::string> EncoderRunner::clipKeys(const SampleSource& source,
                                                 const SampleRequest& request) const {
    std::vector<std::string> keys;
    if (!cache_ || !encoders_.readsPixels()) return keys;
    const std::string content = source.contentKey(request);
    for (const CachedEncoder& encoder : encoders_.list) {
        if (!encoder.text && !content.empty()) keys.push_back(clipKey(encoder.name, content));
    }
    return keys;
}

std::string EncoderRunner::textKey(const std::string& text, const std::string& name) const {
    if (!cache_ || !encoders_.contains(name)) return {};
    return digest(fmt::format("{} {}", fingerprints_.at(name),
                              fmt::join(encoders_.at(name).text->tokenize(text), " ")));
}

std::string EncoderRunner::promptOf(const SampleSource& source, int64_t index, std::string caption) const {
    return options_.trigger.of(source.sourceOptions(index))
        .applyTo(std::move(caption), encoders_.tokenizeCaption);
}

std::map<std::string, std::string> EncoderRunner::textsOf(const SampleSource& source, int64_t index,
                                                          const std::string& caption) const {
    std::map<std::string, std::string> texts;
    if (encodesText()) texts[textEmbeddingName] = promptOf(source, index, caption);
    for (const CachedEncoder& encoder : encoders_.list) {
        if (encoder.text && encoder.text->textOf) texts[encoder.name] = encoder.text->textOf(source, index);
    }
    return texts;
}

NamedTensors EncoderRunner::load(const SampleSource& source, const SampleRequest& request) const {
    NamedTensors tensors;
    for (const std::string& key : clipKeys(source, request)) {
        if (auto cached = cache_->get(key)) tensors.merge(*cached);
    }
    if (tensors.empty() || needsLatents(tensors)) tensors.merge(source.load(request));
    if (options_.trigger.of(source.sourceOptions(request.index)).isEnforced())
        tensors.erase(textEmbeddingName);
    addMissingStd(tensors);
    return tensors;
}

void EncoderRunner::addMissingStd(NamedTensors& tensors) const {
    if (encoders_.contains(latentMeanName) && tensors.contains(latentMeanName) &&
        !tensors.contains(latentStdName))
        tensors[latentStdName] = at::zeros_like(tensors.at(latentMeanName));
}

std::optional<Tensor> EncoderRunner::cachedEmbedding(const std::string& text, const std::string& name) const {
    const std::string key = textKey(text, name);
    const auto cached = key.empty() ? std::nullopt : cache_->get(key);
    if (!cached) return std::nullopt;
    return paddedTo(encoders_.at(name).text->maxLength, cached->at(textEmbeddingName));
}

NamedTensors EncoderRunner::encode(const CachedEncoder& encoder, const std::function<Tensor()>& input,
                                   const std::string& key) {
    NamedTensors result;
    options_.wrapEncoding([&] {
        encoder.parameters->residency().ensureLoaded();
        const at::NoGradGuard noGrad;
        const Autocast autocast(options_.device.type(), options_.precision, Autocast::Casts::Discard);
        result = encoder.encode(input());
        for (auto& [name, tensor] : result) tensor = tensor.to(at::kFloat).contiguous();
    });
    if (!key.empty()) cache_->put(key, result);
    return result;
}

bool EncoderRunner::needsLatents(const NamedTensors& tensors) const {
    return std::ranges::any_of(encoders_.list, [&](const CachedEncoder& encoder) {
        return !encoder.text && !tensors.contains(encoder.name);
    });
}

void EncoderRunner::addLatents(NamedTensors& tensors, const SampleSource& source,
                               const SampleRequest& request) {
    for (const CachedEncoder& encoder : encoders_.list) {
        if (encoder.text || tensors.contains(encoder.name)) continue;
        if (!tensors.contains("video")) {
            throw BadInput("{} is pre-encoded, and the model needs its pixels for {}",
                           source.name(request.index), encoder.name);
        }
        const std::string key = clipKey(encoder.name, source.contentKey(request));
        auto cached = key.empty() ? std::nullopt : cache_->get(key);  // cached since the prefetch
        const auto pixels = [&] { return toPixels(toDevice(tensors.at("video"), options_.device)); };
        tensors.merge(cached ? *std::move(cached) : encode(encoder, pixels, key));
    }
    addMissingStd(tensors);
}

Tensor EncoderRunner::embed(const std::string& text, const std::string& name) {
    const CachedEncoder& encoder = encoders_.at(name);
    auto& latest = latest_[name];
    if (latest.second.defined() && latest.first == text) return latest.second;
    Tensor embedding;
    if (const auto cached = cachedEmbedding(text, name)) {
        embedding = toDevice(*cached, options_.device);
    } else {
        const auto ids = [&] { return at::tensor(encoder.text->tokenize(text)); };
        embedding = paddedTo(encoder.text->maxLength,
                             encode(encoder, ids, textKey(text, name)).at(textEmbeddingName));
    }
    if (name != textEmbeddingName) latest = {text, embedding};
    return embedding;
}

void EncoderRunner::withTemporaryEncoders(const std::function<void()>& work) const {
    std::vector<ParameterSet*> absent = encoders_.networks();
    std::erase_if(absent, [](const ParameterSet* network) { return network->residency().isLoaded(); });
    work();
    for (ParameterSet* parameters : absent) parameters->residency().unload();
}

}  // namespace reelsmith
