#pragma once

#include "checks.h"
#include "trainer/models/text/clip_text.h"
#include "trainer/models/unet/unet_3d_condition.h"
#include "trainer/models/vae/autoencoder_kl.h"

namespace reelsmith::gpu {

/// A small network whose random weights are the same on every device.
template <typename Network>
struct Tiny {
    template <typename Sizes>
    Tiny(const Sizes& sizes, Device device) : network(Weights(parameters), sizes) {
        parameters.residency().load(device, Seed());
        // Layers that start at zero would hide their branch.
        for (const auto& [name, tensor] : parameters.tensors())
            tensor.add_(random(name, tensor.sizes(), device), 0.05).requires_grad_(true);
    }

    ParameterSet parameters;
    Network network;
};

inline UNet3DConfig tinyUnetSizes() {
    return {{.widths = {16, 32},
             .downAttention = {true, false},
             .upAttention = {false, true},
             .layersPerBlock = 1,
             .textWidth = 16,
             .norm = {.groups = 4}},
            /*headSize=*/8};
}

inline Tiny<UNet3DConditionModel> tinyUnet(Device device) {
    return {tinyUnetSizes(), device};
}

inline Tiny<AutoencoderKL> tinyAutoencoder(Device device) {
    return {AutoencoderConfig{.widths = {8, 16}, .layersPerBlock = 1, .groups = 4}, device};
}

inline Tiny<ClipTextModel> tinyClipText(Device device) {
    const ClipEncoderConfig encoder{.width = 16, .mlpWidth = 32, .layers = 2, .heads = 2};
    return {ClipTextConfig{encoder, /*vocabulary=*/32, /*positions=*/5}, device};
}

/// [2,5], with repeats, whose gradients must add up.
inline Tensor tokenIds(Device device) {
    return toDevice(at::tensor({30, 4, 17, 31, 31, 30, 9, 4, 22, 31}, at::kLong).view({2, 5}), device);
}

}  // namespace reelsmith::gpu
