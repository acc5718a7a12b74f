#include "trainer/recipes/common/video/components.h"

#include "trainer/hub/hub.h"

namespace reelsmith {

DownloadFilter componentFilter(const std::string& component, const std::string& given) {
    const bool isFile = fs::path(given).extension() == ".json" || fs::path(given).extension() == ".model";
    return component == "tokenizer" && !isFile ? DownloadFilter::tokenizer()
                                               : DownloadFilter::part(component);
}

VideoComponents::VideoComponents(const Config& config, std::string section, Log& log,
                                 const FamilyRegistry& families)
    : config_(config), section_(std::move(section)), log_(log), families_(families) {
    config.blame(key("path"), [&] {
        const std::string& path = config.text(key("path"));
        root_ = resolveModelPath(path, log, DownloadFilter::configs());
        model_ = families.readConfig(transformerIn(root_));
        if (!model_)
            model_ = families.readModel(
                transformerIn(resolveModelPath(path, log, DownloadFilter::part("transformer"))));
    });
}

fs::path VideoComponents::find(const std::string& component) const {
    const std::string& given = config_.text(key(component));
    if (given.empty()) return findInFolder(component);
    return config_.blame(key(component),
                         [&] { return resolveModelPath(given, log_, componentFilter(component, given)); });
}

fs::path VideoComponents::findInFolder(const std::string& component) const {
    config_.blame(key("path"), [&] {
        resolveModelPath(config_.text(key("path")), log_, DownloadFilter::part(component));
    });
    if (fs::is_directory(root_) && fs::exists(root_ / component)) return root_ / component;
    return model_->family().spec().findOriginal(root_, component);
}

void VideoComponents::bindTransformer(ParameterSet& parameters, const WeightSource& source) const {
    const bool isGiven = !source.setting.empty() && !config_.text(source.setting).empty();
    const std::string setting = isGiven ? source.setting : key("path");
    const TransformerSizes& sizes = model_->sizes();
    config_.blame(setting, [&] {
        const fs::path root =
            resolveModelPath(config_.text(setting), log_, DownloadFilter::part(source.denoiser));
        const fs::path place =
            source.denoiser == DenoiserSpec().name ? transformerIn(root) : root / source.denoiser;
        // No shape shows the heads.
        if (const auto own = families_.readConfig(place);
            own && own->sizes().width == sizes.width && own->sizes().headSize != sizes.headSize)
            throw BadInput("{} has heads of {}, and {} has heads of {}", place.string(),
                           own->sizes().headSize, key("path"), sizes.headSize);
        parameters.loader().bindPartial(
            families_.openTransformer(place, source.role), [](const std::string&) { return true; },
            fmt::format("the {} of {}, which is {} wide with {} blocks", model_->family().spec().name,
                        key("path"), sizes.width, sizes.layers));
    });
}

std::unique_ptr<VideoVae> VideoComponents::openVae() const {
    const fs::path place = find("vae");
    if (place.empty())
        config_.reject(key("vae"), fmt::format("is needed, as {} has no autoencoder", root_.string()));
    return config_.blame(key(config_.text(key("vae")).empty() ? "path" : "vae"), [&] {
        auto vae = model_->family().vae().open(place);
        if (vae->format().channels != model_->sizes().latentChannels) {
            throw BadInput("the autoencoder in {} has {} latent channels, and the transformer takes {}",
                           place.string(), vae->format().channels, model_->sizes().latentChannels);
        }
        return vae;
    });
}

std::unique_ptr<TextEncoder> VideoComponents::openTextEncoder() const {
    const std::string& given = config_.text(key("text_encoder"));
    const auto* tokens = std::get_if<int64_t>(&config_.value(key("text_tokens")));
    TextEncoderOptions options{.weights = find("text_encoder"),
                               .tokenizer = find("tokenizer"),
                               .maxTokens = tokens == nullptr ? 0 : *tokens,
                               .motionScore = config_.integer("model.motion_score")};
    if (options.weights.empty()) {
        config_.reject(key("text_encoder"), fmt::format("is needed, as {} has no {}", root_.string(),
                                                        model_->family().textEncoder().name));
    }
    if (const TextList& lines = config_.list("model.instruction"); lines != TextList{"published"})
        options.instruction = lines;
    return config_.blame(key(given.empty() ? "path" : "text_encoder"), [&] {
        // On the Hub, a transformers model has its tokenizer beside it.
        if (options.tokenizer.empty() && hasScheme(given) && fs::is_directory(options.weights))
            options.tokenizer = resolveModelPath(given, log_, DownloadFilter::tokenizer());
        auto encoder = families_.openTextEncoder(model_->family(), options);
        if (encoder->width() != model_->sizes().textWidth) {
            throw BadInput("the text encoder in {} is {} wide, and the transformer takes {}",
                           options.weights.string(), encoder->width(), model_->sizes().textWidth);
        }
        return encoder;
    });
}

std::vector<ImageEncoder> VideoComponents::openImageEncoders(VideoVae& vae) const {
    std::map<std::string, fs::path> places;
    for (const std::string& component : model_->imageComponents()) {
        places[component] = findInFolder(component);
        if (places[component].empty())
            config_.reject(key("path"), fmt::format("{} has no {}", root_.string(), component));
    }
    return config_.blame(key("path"), [&] { return model_->openImageEncoders(vae, places); });
}

}  // namespace reelsmith
