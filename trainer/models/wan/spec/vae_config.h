#pragma once

#include "trainer/models/spec/family_spec.h"

namespace reelsmith {

/// The config of diffusers' AutoencoderKLWan. The defaults are Wan 2.1's.
struct WanVaeConfig {
    static constexpr std::string_view className = "AutoencoderKLWan";

    int64_t baseDim = 96;
    int64_t decoderBaseDim = baseDim;
    std::vector<int64_t> dimMult{1, 2, 4, 4};
    int64_t numResBlocks = 2;
    int64_t zDim = 16;
    std::vector<bool> temporalDownsample{false, true, true};  ///< after each level but the last
    std::vector<double> latentsMean{-0.7571, -0.7089, -0.9113, 0.1075,  -0.1745, 0.9653,  -0.1517, 1.5508,
                                    0.4134,  -0.0715, 0.5517,  -0.3632, -0.1922, -0.9497, 0.2503,  -0.2921};
    std::vector<double> latentsStd{2.8184, 1.4541, 2.3275, 2.6558, 1.2196, 1.7708, 2.6052, 2.0743,
                                   3.2687, 2.1526, 2.8652, 1.5579, 1.6382, 1.1253, 2.8251, 1.9160};
    bool isResidual = false;  ///< each level has a shortcut with no weights
    int64_t patchSize = 1;    ///< squares of this side are folded into channels first

    /// That of Wan 2.2 TI2V-5B. Wan 2.2's other models use Wan 2.1's.
    static WanVaeConfig wan22();

    LatentFormat latentFormat() const;

    // All four throw BadInput.
    /// Whether `json` is the config of this class.
    static bool describes(const JsonFile& json) {
        return json.get<std::string>("_class_name", "") == className;
    }
    static WanVaeConfig from(const JsonFile& json);
    static WanVaeConfig read(const fs::path& folder) { return from(JsonFile(folder / "config.json")); }
    /// Looks only at the keys that decide the format.
    static LatentFormat readLatentFormat(const JsonFile& json);
};

}  // namespace reelsmith
