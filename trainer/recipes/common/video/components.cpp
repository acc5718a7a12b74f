#include "trainer/recipes/common/video/components.h"

#include "trainer/hub/hub.h"
#include "trainer/models/transformer_files.h"

namespace reelsmith {
namespace {

bool isWan(const TransformerSizes& sizes) {
    return sizes.family == TransformerSizes::Family::Wan;
}

}  // namespace

DownloadFilter wantedAs(const std::string& part, const std::string& given) {
    const bool isFile = fs::path(given).extension() == ".json" || fs::path(given).extension() == ".model";
    return part == "tokenizer" && !isFile ? DownloadFilter::tokenizer() : DownloadFilter::part(part);
}

VideoComponents::VideoComponents(const Config& config, std::string section, Log& log)
    : config_(config), section_(std::move(section)), log_(log) {
    config.blame(key("path"), [&] {
        const std::string& path = config.text(key("path"));
        root_ = resolveModelPath(path, log, DownloadFilter::configs());
        const auto sizes = readTransformerConfig(transformerIn(root_));
        sizes_ = sizes ? *sizes
                       : readTransformerSizes(
                             transformerIn(resolveModelPath(path, log, DownloadFilter::part("transformer"))));
    });
}

fs::path VideoComponents::find(const std::string& name, std::initializer_list<const char*> usual) const {
    if (const std::string& given = config_.text(key(name)); !given.empty())
        return config_.blame(key(name), [&] { return resolveModelPath(given, log_, wantedAs(name, given)); });
    config_.blame(key("path"),
                  [&] { resolveModelPath(config_.text(key("path")), log_, DownloadFilter::part(name)); });
    for (const char* place : usual) {
        if (fs::is_directory(root_) && fs::exists(root_ / place)) return root_ / place;
    }
    return {};
}

void VideoComponents::bindTransformer(ParameterSet& parameters, const std::string& setting,
                                      const std::string& role) const {
    const std::string source = !setting.empty() && !config_.text(setting).empty() ? setting : key("path");
    config_.blame(source, [&] {
        const fs::path place =
            transformerIn(resolveModelPath(config_.text(source), log_, DownloadFilter::part("transformer")));
        // No shape shows the heads.
        if (const auto own = readTransformerConfig(place);
            own && own->width == sizes_.width && own->headSize != sizes_.headSize)
            throw BadInput("{} has heads of {}, and {} has heads of {}", place.string(), own->headSize,
                           key("path"), sizes_.headSize);
        parameters.loader().bindPartial(
            openTransformer(place, role), [](const std::string&) { return true; },
            fmt::format("the {} of {}, which is {} wide with {} blocks", sizes_.name(), key("path"),
                        sizes_.width, sizes_.layers));
    });
}

std::unique_ptr<VideoCodec> VideoComponents::openCodec() const {
    const fs::path place = find("vae", {"vae", "Wan2.1_VAE.pth"});
    if (place.empty())
        config_.reject(key("vae"), fmt::format("is needed, as {} has no autoencoder", root_.string()));
    return config_.blame(key(config_.text(key("vae")).empty() ? "path" : "vae"), [&] {
        auto codec = std::make_unique<VideoCodec>(place);
        if (codec->sizes().zDim != sizes_.channels) {
            throw BadInput("the autoencoder in {} has {} latent channels, and the transformer takes {}",
                           place.string(), codec->sizes().zDim, sizes_.channels);
        }
        return codec;
    });
}

std::unique_ptr<PromptEncoder> VideoComponents::openTextEncoder() const {
    const std::string& given = config_.text(key("text_encoder"));
    const auto* tokens = std::get_if<int64_t>(&config_.value(key("text_tokens")));
    PromptEncoder::Options options{
        .kind = isWan(sizes_) ? PromptEncoder::Kind::Umt5 : PromptEncoder::Kind::Gemma2,
        .weights = find("text_encoder", {"text_encoder", "models_t5_umt5-xxl-enc-bf16.pth"}),
        .tokenizer = find("tokenizer", {"tokenizer", "google/umt5-xxl"}),
        .tokens = tokens == nullptr ? 0 : *tokens,
        .motionScore = isWan(sizes_) ? 0 : config_.integer("model.motion_score")};
    if (options.weights.empty()) {
        config_.reject(key("text_encoder"), fmt::format("is needed, as {} has no {}", root_.string(),
                                                        isWan(sizes_) ? "umT5" : "Gemma-2"));
    }
    if (const TextList& lines = config_.list("model.instruction");
        !isWan(sizes_) && lines != TextList{"published"})
        options.instruction = lines;
    return config_.blame(key(given.empty() ? "path" : "text_encoder"), [&] {
        // On the Hub, a transformers model has its tokenizer beside it.
        if (options.tokenizer.empty() && hasScheme(given) && fs::is_directory(options.weights))
            options.tokenizer = resolveModelPath(given, log_, DownloadFilter::tokenizer());
        auto encoder = std::make_unique<PromptEncoder>(options);
        if (encoder->width() != sizes_.textWidth) {
            throw BadInput("the text encoder in {} is {} wide, and the transformer takes {}",
                           options.weights.string(), encoder->width(), sizes_.textWidth);
        }
        return encoder;
    });
}

Weights withTransformerAdapters(ParameterSet& parameters, const Config& config,
                                const TransformerSizes& sizes) {
    return injectAdapters(parameters, config, [withFeedForward = isWan(sizes)](const std::string& layer) {
        return layer.find(".to_") != std::string::npos ||
               (withFeedForward && layer.find(".ffn.") != std::string::npos);
    });
}

LoraModel adaptedTransformer(ParameterSet& parameters, const TransformerSizes& sizes) {
    if (!isWan(sizes)) return {"transformer.", &parameters};
    return {"transformer.", &parameters, toOriginalWanKey, LoraModel::ComfyLayout::OriginalKeys};
}

}  // namespace reelsmith
