#include "trainer/recipes/common/video/components.h"

#include "trainer/hub/hub.h"
#include "trainer/models/spec/experts.h"
#include "trainer/models/wan/spec/ti2v.h"

namespace reelsmith {
namespace {

bool hasOnlyLowNoiseExpert(const fs::path& root) {
    return !findExpert(root, lowNoiseExpert).empty() && findExpert(root, highNoiseExpert).empty();
}

std::string pairingAdvice(const VideoModel& model, const LatentFormat& given) {
    const int64_t channels = wan::ti2vLatentFormat.channels;
    if (given.channels == channels)
        return fmt::format(": it is Wan 2.2's, which only TI2V-5B uses, and {} needs Wan 2.1's",
                           model.name());
    if (model.sizes().latentChannels == channels) return fmt::format(": {} needs Wan 2.2's", model.name());
    return {};
}

}  // namespace

DownloadFilter componentFilter(const std::string& component, const std::string& given) {
    const bool isFile = fs::path(given).extension() == ".json" || fs::path(given).extension() == ".model";
    return component == "tokenizer" && !isFile ? DownloadFilter::tokenizer()
                                               : DownloadFilter::part(component);
}

std::unique_ptr<VideoModel> withAnyExperts(std::unique_ptr<VideoModel> model, const fs::path& place,
                                           bool hasSecond) {
    if (!hasSecond && expertAt(place) == Expert::None) return model;
    auto experts = model->withExperts(pipelineBoundary(place));
    return experts ? std::move(experts) : std::move(model);
}

void rejectMissingExpert(const Config& config, const fs::path& place) {
    config.reject(
        "model.low_noise",
        fmt::format("is needed: by its name, its shapes or its pipeline, {} is one of the two experts of Wan "
                    "2.2 A14B, each of which knows only a part of the noise levels. Give the high-noise "
                    "expert as model.path, and the other here; if a name misleads, change it",
                    place.string()));
}

VideoComponents::VideoComponents(const Config& config, std::string section, Log& log,
                                 const FamilyRegistry& families)
    : config_(config), section_(std::move(section)), log_(log), families_(families) {
    config.blame(key("path"), [&] {
        const std::string& path = config.text(key("path"));
        root_ = resolveModelPath(path, log, DownloadFilter::configs());
        if (hasOnlyLowNoiseExpert(root_)) throw BadInput("{} has no high-noise expert", root_.string());
        auto model = families.readConfig(transformerIn(root_));
        if (!model)
            model = families.readModel(
                transformerIn(resolveModelPath(path, log, DownloadFilter::part("transformer"))));
        model_ = withAnyExperts(std::move(model), transformerIn(root_),
                                !config.valueOr<std::string>(key("low_noise")).empty());
    });
}

fs::path VideoComponents::find(const std::string& component) const {
    const auto given = config_.valueOr<std::string>(key(component));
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

fs::path VideoComponents::denoiserIn(const std::string& setting, const std::string& denoiser) const {
    return config_.blame(setting, [&] {
        const fs::path root = resolveModelPath(config_.text(setting), log_, DownloadFilter::part(denoiser));
        const fs::path low = findExpert(root, lowNoiseExpert);
        if (denoiser == lowNoiseExpert.denoiser)
            return low.empty() && setting == key("low_noise") ? root : low;
        return hasOnlyLowNoiseExpert(root) && model_->denoisers().size() > 1 ? fs::path()
                                                                             : transformerIn(root);
    });
}

std::pair<std::string, fs::path> VideoComponents::findDenoiser(const WeightSource& source) const {
    const bool isLow = source.denoiser == lowNoiseExpert.denoiser;
    for (const std::string& setting : {isLow ? key("low_noise") : "", source.setting, key("path")}) {
        if (config_.valueOr<std::string>(setting).empty()) continue;
        if (fs::path place = denoiserIn(setting, source.denoiser); !place.empty())
            return {setting, std::move(place)};
    }
    rejectMissingExpert(config_, transformerIn(root_));
}

void VideoComponents::expectRightExpert(const fs::path& place, const std::string& denoiser) const {
    if (model_->denoisers().size() == 1) {
        if (expertAt(place) == Expert::None || model_->withExperts(std::nullopt) == nullptr) return;
        throw BadInput("{} is an expert of Wan 2.2 A14B, by its name or what lies beside it, and {} is {}",
                       place.string(), key("path"), model_->name());
    }
    const Expert named = whichExpertAt(place);
    if (denoiser != lowNoiseExpert.denoiser) {
        if (named != Expert::LowNoise) return;
        throw BadInput(
            "{} is the low-noise expert, by its name; give it as model.low_noise, and the high-noise one "
            "here",
            place.string());
    }
    std::error_code absent;
    if (named == Expert::HighNoise || fs::equivalent(place, transformerIn(root_), absent))
        throw BadInput("{} is the high-noise expert, and the low-noise one is needed here", place.string());
}

void VideoComponents::bindTransformer(ParameterSet& parameters, const WeightSource& source) const {
    const auto [setting, place] = findDenoiser(source);
    const TransformerSizes& sizes = model_->sizes();
    config_.blame(setting, [&] {
        expectRightExpert(place, source.denoiser);
        // No shape shows the heads.
        if (const auto own = families_.readConfig(place);
            own && own->sizes().width == sizes.width && own->sizes().headSize != sizes.headSize)
            throw BadInput("{} has heads of {}, and {} has heads of {}", place.string(),
                           own->sizes().headSize, key("path"), sizes.headSize);
        parameters.loader().bindPartial(
            families_.openTransformer(place, source.role), [](const std::string&) { return true; },
            fmt::format("the {} of {}, which is {} wide with {} blocks", model_->name(), key("path"),
                        sizes.width, sizes.layers));
    });
}

std::unique_ptr<VideoVae> VideoComponents::openVae() const {
    const fs::path place = find("vae");
    if (place.empty())
        config_.reject(key("vae"), fmt::format("is needed, as {} has no autoencoder", root_.string()));
    return config_.blame(key(config_.text(key("vae")).empty() ? "path" : "vae"), [&] {
        auto vae = model_->family().vae().open(place);
        if (vae->format().channels != model_->sizes().latentChannels) {
            throw BadInput("the autoencoder in {} has {} latent channels, and the transformer takes {}{}",
                           place.string(), vae->format().channels, model_->sizes().latentChannels,
                           pairingAdvice(*model_, vae->format()));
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
    std::string blamed = key("path");
    for (const std::string& component : model_->imageComponents()) {
        places[component] = find(component);
        if (!config_.valueOr<std::string>(key(component)).empty()) blamed = key(component);
        if (!places[component].empty()) continue;
        config_.reject(config_.has(key(component)) ? key(component) : key("path"),
                       fmt::format("is needed, as {} has no {}", root_.string(), component));
    }
    return config_.blame(blamed, [&] { return model_->openImageEncoders(vae, places); });
}

}  // namespace reelsmith
