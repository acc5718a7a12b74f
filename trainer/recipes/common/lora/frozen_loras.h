#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/recipes/common/lora/lora_model.h"

namespace reelsmith {

/// LoRAs that act on a model only for a while, and never train. In between they are only open files.
class FrozenLoras {
    struct Remove {
        void operator()(ParameterSet* parameters) const;
    };

public:
    /// Its end takes all frozen LoRAs off the model, and frees their tensors.
    using Scope = std::unique_ptr<ParameterSet, Remove>;

    /// The two settings list the files, which may be none, and their strengths. Checks each file against
    /// `model` from its header. The model's parameters must outlive this. Throws ConfigError.
    FrozenLoras(const Config& config, const std::string& pathsKey, const std::string& strengthsKey,
                const LoraModel& model, Log& log);

    /// Reads the files onto `device`. Passes meanwhile must need no gradient. Throws BadInput if a value is
    /// not finite.
    [[nodiscard]] Scope apply(Device device) const;

private:
    /// What one file adds to one parameter: `scale` × `up` × `down`, or without `up`, `scale` × `down`.
    struct Term {
        std::string parameter;
        std::string down;
        std::string up;
        double scale = 1;
    };
    struct Lora {
        TensorFile file;
        std::vector<Term> terms;
        double strength = 1;
    };

    /// Throws BadInput unless every tensor of `file` is used.
    static std::vector<Term> termsOf(const Config& config, const TensorFile& file, const LoraModel& model,
                                     Log& log);

    ParameterSet* parameters_;
    std::vector<Lora> loras_;
};

/// Those of preview.loras and preview.low_noise_loras: one FrozenLoras for each of a model's `denoisers`,
/// whether it trains or not. Throws ConfigError.
std::vector<FrozenLoras> openPreviewLoras(const Config& config, const std::vector<LoraModel>& denoisers,
                                          Log& log);

}  // namespace reelsmith
