#pragma once

#include "trainer/models/family.h"
#include "trainer/models/wan/transformer_config.h"

namespace reelsmith::wan {

/// Any of Wan 2.1 and 2.2: text-to-video, image-to-video, first-last-frame, either A14B, and TI2V-5B.
class WanModel : public VideoModel {
public:
    /// With a `boundary` it has two experts. Image-to-video without CLIP has them in any case.
    explicit WanModel(const WanTransformerConfig& config, std::optional<double> boundary = std::nullopt);

    std::string name() const override;
    double fps() const override;
    SamplerDefaults samplerDefaults(int64_t pixels) const override;

    std::vector<DenoiserSpec> denoisers() const override;
    std::unique_ptr<VideoModel> withExperts(std::optional<double> boundary) const override;
    std::unique_ptr<VideoTransformer> makeTransformer(const Weights& root) const override;
    nlohmann::json diffusersConfig() const override { return config_.toDiffusers(); }

    bool takesLastFrame() const override { return config_.takesLastFrame(); }
    bool takesCleanFirstFrame() const override { return isTi2v(); }
    std::vector<std::string> imageComponents() const override;
    std::vector<ImageEncoder> openImageEncoders(
        VideoVae& vae, const std::map<std::string, fs::path>& components) const override;

private:
    bool isTi2v() const;
    double publishedBoundary() const { return config_.takesCondition ? 0.9 : 0.875; }

    WanTransformerConfig config_;
    std::optional<double> boundary_;
};

}  // namespace reelsmith::wan
