#pragma once

#include "trainer/config/config.h"
#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// The options of a parameter group, as in torch.optim. Parameters with equal options form one group.
struct ParamGroupOptions {
    double lrRatio = 1;
    bool useWeightDecay = true;
    auto operator<=>(const ParamGroupOptions&) const = default;
};

/// The tensors of one network that train, by name.
using TrainableParams = std::map<std::string, ParamGroupOptions>;

/// Applies the optimizer's name patterns to the networks that may train. A pattern matches anywhere in
/// "NETWORK.KEY", and `*` matches any text. Needs no loaded tensors. Throws ConfigError for a pattern that
/// matches nothing, which is likely a typo, and if nothing is left to train.
std::map<std::string, TrainableParams> groupParameters(
    const Config& config, const std::map<std::string, const ParameterSet*>& networks);

}  // namespace reelsmith
