#include "trainer/engine/encodings.h"

#include <ATen/Version.h>
#include <ATen/core/grad_mode.h>
#include <fmt/ranges.h>
#include <torch/version.h>

#include "trainer/data/clip_source.h"
#include "trainer/dataset/encoded_clip.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {

int64_t cachedVariants(const Config& config) {
    return config.text("cache.mode") == "off" ? 0 : config.integer("cache.variants");
}

Encodings::Encodings(const Recipe& recipe, const Config& config, Compute compute, Log& log)
    : encoders_(recipe.encoders()), compute_(std::move(compute)) {
    if ((!encoders_.clips && !encoders_.text) || config.text("cache.mode") == "off") return;
    const std::string& path = config.text("cache.path");
    cache_.emplace(path.empty() ? cacheFolder() : fs::path(path),
                   static_cast<int64_t>(config.real("cache.max_gb") * 1e9), log);
    clipIdentity_ = identify(encoders_.clips, config);
    textIdentity_ = identify(encoders_.text, config);
}

std::string Encodings::identify(const std::optional<Encoder>& encoder, const Config& config) const {
    if (!encoder) return {};
    const std::string arithmetic = compute_.device.is_cpu()
                                       ? at::get_cpu_capability()
                                       : fmt::format("tf32 {}", config.flag("train.tf32"));
    return digest(fmt::format("{} {} {} {} {} {}", encoder->facts, digest(*encoder->parameters),
                              compute_.hardware, c10::toString(compute_.precision), arithmetic,
                              TORCH_VERSION));
}

std::string Encodings::clipKey(const SampleSource& source, const Visit& visit) const {
    const std::string content = clipIdentity_.empty() ? "" : source.contentKey(visit);
    return content.empty() ? "" : digest(clipIdentity_ + content);
}

std::string Encodings::textKey(const std::string& caption) const {
    return textIdentity_.empty()
               ? ""
               : digest(fmt::format("{} {}", textIdentity_, fmt::join(encoders_.tokenize(caption), " ")));
}

NamedTensors Encodings::load(const SampleSource& source, const Visit& visit) const {
    if (const std::string key = clipKey(source, visit); !key.empty()) {
        if (auto cached = cache_->get(key)) return *std::move(cached);
    }
    return source.load(visit);
}

NamedTensors Encodings::encode(const Encoder& encoder, const Tensor& input, const std::string& key) {
    encoder.parameters->ensureLoaded();
    const at::NoGradGuard noGrad;
    const Autocast autocast = compute_.autocast();
    NamedTensors result = encoder.encode(input);
    for (auto& [name, tensor] : result) tensor = tensor.to(at::kFloat).contiguous();
    if (!key.empty()) cache_->put(key, result);
    return result;
}

void Encodings::addLatents(NamedTensors& tensors, const SampleSource& source, const Visit& visit) {
    if (!encoders_.clips) return;
    if (!tensors.contains(latentMeanName)) {
        const std::string key = clipKey(source, visit);
        auto meanwhile = key.empty() ? std::nullopt : cache_->get(key);  // the loader reads well ahead
        tensors.merge(meanwhile ? *std::move(meanwhile)
                                : encode(*encoders_.clips,
                                         toPixels(toDevice(tensors.at("video"), compute_.device)), key));
    }
    if (!tensors.contains(latentDeviationName))
        tensors[latentDeviationName] = at::zeros_like(tensors.at(latentMeanName));
}

Tensor Encodings::embed(const std::string& caption) {
    const std::string key = textKey(caption);
    auto result = key.empty() ? std::nullopt : cache_->get(key);
    if (!result)
        result =
            encode(*encoders_.text, toDevice(at::tensor(encoders_.tokenize(caption)), compute_.device), key);
    return toDevice(result->at(textEmbeddingName), compute_.device);
}

void Encodings::withPassingNeeds(const std::function<void()>& work) const {
    std::vector<ParameterSet*> absent;
    for (const auto* encoder : {&encoders_.clips, &encoders_.text}) {
        if (*encoder && !(*encoder)->parameters->isLoaded()) absent.push_back((*encoder)->parameters);
    }
    work();
    for (ParameterSet* parameters : absent) parameters->unload();
}

}  // namespace reelsmith
