// Each model's outputs and gradients, against fp32 on the CPU.

#include "passes.h"
#include "tiny_models.h"
#include "trainer/models/sana/transformer.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"
#include "trainer/models/wan/transformer.h"

namespace reelsmith::gpu {
namespace {

struct Result {
    Tensor output;
    Tensor gradients;  ///< all of them, in a row
};

Result differentiate(const ParameterSet& parameters, const Mode& mode,
                     const std::function<Tensor()>& forward) {
    Tensor output;
    const auto backward = [](const Tensor& loss, bool /*isLast*/) { loss.backward(); };
    forwardBackward(mode, backward, [&](int64_t) {
        output = forward();
        return (output * random("direction", output.sizes(), mode.device)).sum();
    });
    std::vector<Tensor> gradients;
    for (const auto& entry : parameters.tensors()) gradients.push_back(entry.second.grad().flatten());
    return {output.detach(), at::cat(gradients)};
}

Result runUnet(const Mode& mode) {
    const auto unet = tinyUnet(mode.device);
    return differentiate(unet.parameters, mode, [&] {
        return unet.network(random("latents", {2, 3, 4, 4, 4}, mode.device),
                            at::tensor({3, 947}).to(mode.device), random("text", {2, 5, 16}, mode.device));
    });
}

Result runAutoencoder(const Mode& mode) {
    const auto vae = tinyAutoencoder(mode.device);
    return differentiate(vae.parameters, mode, [&] {
        const DiagonalGaussianDistribution posterior =
            vae.network.encode(random("pixels", {1, 2, 8, 12, 3}, mode.device));
        return vae.network.decode(posterior.sample(random("noise", posterior.mean.sizes(), mode.device)));
    });
}

Result runClipText(const Mode& mode) {
    const auto text = tinyClipText(mode.device);
    return differentiate(text.parameters, mode, [&] { return text.network(tokenIds(mode.device)); });
}

/// Off their starting values, since layers that start at zero would hide the others.
void loadDisturbed(ParameterSet& parameters, Device device) {
    parameters.residency().load(device, Seed());
    for (const auto& [name, tensor] : parameters.tensors())
        tensor.add_(random(name, tensor.sizes(), device), 0.02).requires_grad_(true);
}

/// With two prompts, one of them padded. SANA-Video takes a second chunk.
template <typename Transformer>
Result runTransformer(const Mode& mode) {
    ParameterSet parameters;
    const Transformer network(Weights(parameters), {TransformerSizes{32, 16, 2, 48, 4, 8}});
    loadDisturbed(parameters, mode.device);
    const Conditioning conditioning{random("text", {2, 2, 5, 8}, mode.device), 3};
    conditioning.text[0][1].slice(0, 3).zero_();
    const Tensor latents = random("latents", {2, 4, 4, 4, 4}, mode.device);
    const Tensor timesteps = at::tensor({3.0F, 947.0F}).to(mode.device);
    return differentiate(parameters, mode, [&] {
        if constexpr (std::is_same_v<Transformer, SanaVideoTransformer3DModel>) {
            SanaKvCache cache;
            network.updateCache(latents.slice(1, 0, 2), timesteps, conditioning, cache);
            return network(latents.slice(1, 2), timesteps, conditioning, cache);
        } else {
            return network(latents, timesteps, conditioning);
        }
    });
}

Result runVideoAutoencoder(const Mode& mode) {
    ParameterSet parameters;
    const AutoencoderKLWan vae(
        Weights(parameters),
        {.baseDim = 8, .dimMult = {1, 2}, .numResBlocks = 1, .zDim = 4, .temporalDownsample = {true}});
    loadDisturbed(parameters, mode.device);
    return differentiate(parameters, mode, [&] {
        const DiagonalGaussianDistribution posterior =
            vae.encode(random("pixels", {1, 5, 8, 12, 3}, mode.device));
        return vae.decode(posterior.sample(random("noise", posterior.mean.sizes(), mode.device)));
    });
}

/// With enough tokens for selective checkpointing to keep the attention, and with adapters.
Result runLongWan(const Mode& mode) {
    ParameterSet parameters;
    parameters.lora = {.rank = 8, .scale = 0.5, .targets = [](const std::string& name) {
                           return name.starts_with("blocks");
                       }};
    const WanTransformer3DModel network(Weights(parameters), {.sizes = {64, 32, 2, 256, 4, 8}});
    loadDisturbed(parameters, mode.device);
    const Conditioning conditioning = Conditioning::of(random("text", {1, 5, 8}, mode.device));
    const Tensor latents = random("latents", {1, 4, 32, 32, 4}, mode.device);
    return differentiate(parameters, mode, [&] {
        return network(latents, at::tensor({500.0F}).to(mode.device), conditioning);
    });
}

void checkModel(Checks& checks, const std::string& model, Result (*run)(const Mode&)) {
    const Result exact = run({});
    for (const auto& [precision, bound] :
         {std::pair{at::kFloat, 1e-4}, {at::kHalf, 2e-2}, {at::kBFloat16, 1e-1}}) {
        const std::string what = fmt::format("{}, {}", model, nameOf(precision));
        if (!checks.supports(precision)) {
            Checks::skip(what, "this GPU lacks it");
            continue;
        }
        const Result plain = run({checks.device(), precision});
        checks.compare(what + ": output", plain.output, exact.output, bound);
        checks.compare(what + ": gradients", plain.gradients, exact.gradients, bound);
        checks.compare(what + ": checkpointed gradients", run({checks.device(), precision, true}).gradients,
                       exact.gradients, bound);
    }
}

}  // namespace

void checkModels(Checks& checks) {
    checkModel(checks, "UNet", runUnet);
    checkModel(checks, "autoencoder", runAutoencoder);
    checkModel(checks, "CLIP text", runClipText);
    checkModel(checks, "SANA-Video", runTransformer<SanaVideoTransformer3DModel>);
    checkModel(checks, "Wan", runTransformer<WanTransformer3DModel>);
    checkModel(checks, "Wan with LoRA, 1,024 tokens", runLongWan);
    checkModel(checks, "video autoencoder", runVideoAutoencoder);
}

}  // namespace reelsmith::gpu
