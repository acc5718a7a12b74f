#include "trainer/engine/encodings.h"

#include <ATen/Version.h>
#include <ATen/core/grad_mode.h>
#include <fmt/ranges.h>
#include <torch/version.h>

#include "trainer/base/text/strings.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/engine/device/memory.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {

namespace {

Tensor paddedTo(int64_t rows, const Tensor& embedding) {
    const int64_t lacking = rows - embedding.size(0);
    return lacking > 0 ? at::constant_pad_nd(embedding, {0, 0, 0, lacking}) : embedding;
}

}  // namespace

std::string withTriggerWord(const std::string& caption, const std::string& word, const Tokenize& tokenize) {
    if (word.empty()) return caption;
    const auto isInWord = [&](size_t i) {
        return i < caption.size() && std::isalnum(static_cast<unsigned char>(caption[i])) != 0;
    };
    for (size_t at = caption.find(word); at != std::string::npos; at = caption.find(word, at + 1)) {
        if ((at > 0 && isInWord(at - 1)) || isInWord(at + word.size())) continue;
        // It is read to its end if what follows it still changes the tokens.
        const std::string upToIt = caption.substr(0, at + word.size());
        if (at == 0 || !tokenize || tokenize(upToIt + " a") != tokenize(upToIt)) return caption;
        break;
    }
    return caption.empty() ? word : word + ", " + caption;
}

bool enforcesTriggerWord(const Config& config) {
    constexpr auto key = "data.trigger_word";
    return config.schema().find(key) != nullptr && !trimmed(config.text(key)).empty() &&
           config.text("train.text") == "checked";
}

Encodings::Encodings(const Recipe& recipe, const Config& config, Compute compute, Log& log)
    : encoders_(recipe.encoders()),
      config_(config),
      compute_(std::move(compute)),
      enforcesTrigger_(enforcesTriggerWord(config)) {
    if (encoders_.text)
        texts_[textEmbeddingName].input = {textEmbeddingName, *encoders_.text, encoders_.tokenize};
    for (const TextInput& input : encoders_.moreText) texts_[input.name].input = input;
    if (constexpr auto key = "data.trigger_word"; config.schema().find(key) != nullptr)
        trigger_ = trimmed(config.text(key));
    if ((!encoders_.clips && !encoders_.text) || config.text("cache.mode") == "off") return;
    const std::string& path = config.text("cache.path");
    cache_.emplace(path.empty() ? cacheFolder() : fs::path(path),
                   static_cast<int64_t>(config.real("cache.max_gb") * 1e9), log);
    identifyEncoders(config);
}

void Encodings::identifyEncoders(const Config& config) {
    std::string arithmetic = compute_.device.is_cpu() ? at::get_cpu_capability()
                                                      : fmt::format("tf32 {}", config.flag("train.tf32"));
    if (const std::string& storage = config.text("train.frozen_precision"); storage != "fp32")
        arithmetic += " " + storage;
    std::map<const ParameterSet*, std::string> weights;
    for (const ParameterSet* network : encoders_.networks()) {
        if (network != encoders_.decoder) weights[network] = digest(*network);
    }
    const auto identify = [&](const Encoder& encoder) {
        const at::ScalarType precision =
            computeDtype(encoder.parameters->autocastPolicy(), compute_.precision);
        return digest(fmt::format("{} {} {} {} {} {}", encoder.facts, weights.at(encoder.parameters),
                                  compute_.hardware, c10::toString(precision), arithmetic, TORCH_VERSION));
    };
    if (encoders_.clips) clipIdentity_ = identify(*encoders_.clips);
    for (auto& [name, text] : texts_) text.identity = identify(text.input.encoder);
}

std::string Encodings::clipKey(const SampleSource& source, const SampleRequest& request) const {
    const std::string content = clipIdentity_.empty() ? "" : source.contentKey(request);
    return content.empty() ? "" : digest(clipIdentity_ + content);
}

std::string Encodings::textKey(const std::string& text, const std::string& name) const {
    if (!cache_ || !texts_.contains(name)) return {};
    const Text& kind = texts_.at(name);
    return digest(fmt::format("{} {}", kind.identity, fmt::join(kind.input.tokenize(text), " ")));
}

std::string Encodings::captionOf(const SampleSource& source, int64_t index) const {
    return withTriggerWord(source.caption(index), trigger_,
                           enforcesTrigger_ ? encoders_.tokenize : Tokenize());
}

std::map<std::string, std::string> Encodings::textsOf(const SampleSource& source, int64_t index) const {
    std::map<std::string, std::string> texts;
    if (encodesText()) texts[textEmbeddingName] = captionOf(source, index);
    for (const TextInput& input : encoders_.moreText) {
        if (input.textOf) texts[input.name] = input.textOf(source, index);
    }
    return texts;
}

NamedTensors Encodings::load(const SampleSource& source, const SampleRequest& request) const {
    const std::string key = clipKey(source, request);
    auto cached = key.empty() ? std::nullopt : cache_->get(key);
    NamedTensors tensors = cached ? *std::move(cached) : source.load(request);
    if (enforcesTrigger_) tensors.erase(textEmbeddingName);
    addMissingDeviation(tensors);
    return tensors;
}

void Encodings::addMissingDeviation(NamedTensors& tensors) const {
    if (encoders_.clips && tensors.contains(latentMeanName) && !tensors.contains(latentStdName))
        tensors[latentStdName] = at::zeros_like(tensors.at(latentMeanName));
}

std::optional<Tensor> Encodings::cachedEmbedding(const std::string& text, const std::string& name) const {
    const std::string key = textKey(text, name);
    const auto cached = key.empty() ? std::nullopt : cache_->get(key);
    if (!cached) return std::nullopt;
    return paddedTo(texts_.at(name).input.encoder.rows, cached->at(textEmbeddingName));
}

NamedTensors Encodings::encode(const Encoder& encoder, const std::function<Tensor()>& input,
                               const std::string& key) {
    NamedTensors result;
    withMemoryAdvice(Activity::Encoding, config_, [&] {
        encoder.parameters->ensureLoaded();
        const at::NoGradGuard noGrad;
        const Autocast autocast = compute_.autocast();
        result = encoder.encode(input());
        for (auto& [name, tensor] : result) tensor = tensor.to(at::kFloat).contiguous();
    });
    if (!key.empty()) cache_->put(key, result);
    return result;
}

void Encodings::addLatents(NamedTensors& tensors, const SampleSource& source, const SampleRequest& request) {
    if (needsLatents(tensors)) {
        const std::string key = clipKey(source, request);
        auto meanwhile = key.empty() ? std::nullopt : cache_->get(key);  // the loader reads well ahead
        const auto pixels = [&] { return toPixels(toDevice(tensors.at("video"), compute_.device)); };
        tensors.merge(meanwhile ? *std::move(meanwhile) : encode(*encoders_.clips, pixels, key));
    }
    addMissingDeviation(tensors);
}

Tensor Encodings::embed(const std::string& text, const std::string& name) {
    const TextInput& input = texts_.at(name).input;
    auto& latest = texts_.at(name).latest;
    if (latest.second.defined() && latest.first == text) return latest.second;
    Tensor embedding;
    if (const auto cached = cachedEmbedding(text, name)) {
        embedding = toDevice(*cached, compute_.device);
    } else {
        const auto ids = [&] { return at::tensor(input.tokenize(text)); };
        embedding = paddedTo(input.encoder.rows,
                             encode(input.encoder, ids, textKey(text, name)).at(textEmbeddingName));
    }
    if (name != textEmbeddingName) latest = {text, embedding};
    return embedding;
}

void Encodings::withTemporaryEncoders(const std::function<void()>& work) const {
    std::vector<ParameterSet*> absent = encoders_.networks();
    std::erase_if(absent, std::mem_fn(&ParameterSet::isLoaded));
    work();
    for (ParameterSet* parameters : absent) parameters->unload();
}

}  // namespace reelsmith
