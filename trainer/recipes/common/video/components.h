#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/hub/selection.h"
#include "trainer/models/family_registry.h"

namespace reelsmith {

/// What is read of the place that a component's own setting gives.
DownloadFilter componentFilter(const std::string& component, const std::string& given);

/// `model`, or the model with two such experts if names at its transformer's `place` tell of them, or the
/// user has named a second one. Throws BadInput.
std::unique_ptr<VideoModel> withAnyExperts(std::unique_ptr<VideoModel> model, const fs::path& place,
                                           bool hasSecond);

/// Refuses a model whose high-noise expert is at `place`, for want of the other.
[[noreturn]] void rejectMissingExpert(const Config& config, const fs::path& place);

/// Finds the components of a video model of any family: each in its own setting, or else in the folder that
/// `SECTION.path` names, in diffusers' layout or the original one. Reads no weights. Every member throws
/// ConfigError.
class VideoComponents {
public:
    /// `section` is model or teacher. The arguments must outlive this.
    VideoComponents(const Config& config, std::string section, Log& log,
                    const FamilyRegistry& families = FamilyRegistry::builtIn());

    const std::shared_ptr<const VideoModel>& model() const { return model_; }

    struct WeightSource {
        std::string setting;  ///< names the weights; if it or its value is empty, they are the model's own
        std::string role = "generator";  ///< which network to take of a distillation's checkpoint
        std::string denoiser = DenoiserSpec().name;
    };
    /// Attaches the weight files to `parameters`, which load them lazily.
    void bindTransformer(ParameterSet& parameters, const WeightSource& source) const;
    /// Each is checked against the transformer's sizes.
    std::unique_ptr<VideoVae> openVae() const;
    std::unique_ptr<TextEncoder> openTextEncoder() const;
    std::vector<ImageEncoder> openImageEncoders(VideoVae& vae) const;

private:
    std::string key(const std::string& name) const { return section_ + "." + name; }
    /// The path in the component's own setting, or else in the model's folder. Empty if there is none.
    fs::path find(const std::string& component) const;
    fs::path findInFolder(const std::string& component) const;
    /// The setting that gives a denoiser's weights, and their folder or file.
    std::pair<std::string, fs::path> findDenoiser(const WeightSource& source) const;
    /// That of `denoiser` under the path of `setting`. Empty if only the other expert is there.
    fs::path denoiserIn(const std::string& setting, const std::string& denoiser) const;
    /// Refuses weights that are, by their name, not those of `denoiser`.
    void expectRightExpert(const fs::path& place, const std::string& denoiser) const;

    const Config& config_;
    std::string section_;
    Log& log_;
    const FamilyRegistry& families_;
    fs::path root_;
    std::shared_ptr<const VideoModel> model_;
};

}  // namespace reelsmith
