#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith::ops {

/// One linear layer. All but the weight may be undefined.
struct LinearWeights {
    Tensor weight;  ///< [out,in]
    Tensor bias;
    Tensor loraA;  ///< [rank,in]
    Tensor loraB;  ///< [out,rank]

    // The dispatcher carries layers as one list of tensors.
    static constexpr size_t count = 4;

    static Tensors flatten(const std::vector<LinearWeights>& layers) {
        Tensors all;
        for (const LinearWeights& layer : layers)
            all.insert(all.end(), {layer.weight, layer.bias, layer.loraA, layer.loraB});
        return all;
    }

    static std::vector<LinearWeights> unflatten(at::TensorList all) {
        std::vector<LinearWeights> layers;
        for (size_t i = 0; i < all.size(); i += count)
            layers.push_back({all[i], all[i + 1], all[i + 2], all[i + 3]});
        return layers;
    }
};

}  // namespace reelsmith::ops
