#pragma once

#include "trainer/config/config.h"
#include "trainer/weights/parameters.h"

namespace reelsmith {

/// How the optimizer treats one tensor.
struct Treatment {
    double rateRatio = 1;
    bool decays = true;
    auto operator<=>(const Treatment&) const = default;
};

/// The tensors of one network that train, by name.
using Treatments = std::map<std::string, Treatment>;

/// Applies the optimizer's name patterns to the networks that may train. A pattern is looked for anywhere in
/// "NETWORK.KEY", and `*` stands for any text. Needs no loaded tensors. Throws ConfigError for a pattern that
/// matches nothing, which is most likely a slip, and if nothing is left to train.
std::map<std::string, Treatments> groupParameters(const Config& config,
                                                  const std::map<std::string, const ParameterSet*>& networks);

}  // namespace reelsmith
