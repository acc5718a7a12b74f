#include "trainer/models/wan/vae.h"

#include <fmt/ranges.h>

#include "trainer/models/wan/autoencoder_kl_wan.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::wan {
namespace {

class WanVae : public VideoVae {
public:
    explicit WanVae(const fs::path& place)
        : config_(AutoencoderKLWan::readConfig(place)), network_(Weights(parameters()), config_) {
        parameters().loader().bindPartial(
            AutoencoderKLWan::openWeights(place, config_), [](const std::string&) { return true; },
            config_.isResidual ? "Wan 2.2 TI2V-5B's autoencoder" : "Wan 2.1's autoencoder");
    }

    LatentFormat format() const override { return config_.latentFormat(); }
    std::string cacheKey() const override { return "AutoencoderKLWan 1"; }

    std::string normalizationKey() const override {
        return fmt::format("{} {}", config_.latentsMean, config_.latentsStd);
    }

    Tensor encode(const Tensor& pixels) const override {
        const int64_t step = format().temporalCompression;
        AutoencoderKLWan::FeatureCache cache;
        std::vector<Tensor> means{network_.encode(pixels.slice(1, 0, 1), &cache).mean};
        for (int64_t first = 1; first < pixels.size(1); first += step)
            means.push_back(network_.encode(pixels.narrow(1, first, step), &cache).mean);
        return at::cat(means, 1);
    }

    Tensor normalize(const Tensor& latents) const override {
        return (latents - perChannel(config_.latentsMean, latents)) / perChannel(config_.latentsStd, latents);
    }

    Tensor denormalize(const Tensor& latents) const override {
        return at::addcmul(perChannel(config_.latentsMean, latents), latents,
                           perChannel(config_.latentsStd, latents));
    }

    Decoder makeDecoder() const override {
        return [this, cache = AutoencoderKLWan::FeatureCache()](const Tensor& latents) mutable {
            std::vector<Tensor> frames = latents.split(1, 1);
            for (Tensor& frame : frames) frame = network_.decode(frame, &cache);
            return at::cat(frames, 1);
        };
    }

private:
    static Tensor perChannel(const std::vector<double>& values, const Tensor& like) {
        return toDevice(at::tensor(values).to(at::kFloat), like.device());
    }

    WanVaeConfig config_;
    AutoencoderKLWan network_;
};

}  // namespace

const VaeType& vaeType() {
    static const VaeType type{.className = WanVaeConfig::className,
                              .validateConfig = [](const JsonFile& json) { WanVaeConfig::from(json); },
                              .open = [](const fs::path& place) -> std::unique_ptr<VideoVae> {
                                  return std::make_unique<WanVae>(place);
                              }};
    return type;
}

}  // namespace reelsmith::wan
