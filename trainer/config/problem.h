#pragma once

#include <string>
#include <vector>

#include "trainer/base/errors.h"

namespace reelsmith {

/// Where a value came from: a file and a line counted from 1, or "--set". Line 0 is no line.
struct Origin {
    std::string source;
    int line = 0;
};

struct Problem {
    Origin origin;
    std::string key;  ///< empty if it concerns the whole file
    std::string message;
    std::string suggestion;  ///< for an unknown key, the one probably meant

    /// "train.yaml:12: train.steps: expected a whole number..."
    std::string text() const;
};

/// Bad input that is attributed to particular settings.
class ConfigError : public BadInput {
public:
    explicit ConfigError(std::vector<Problem> problems);
    const std::vector<Problem>& problems() const { return problems_; }

private:
    std::vector<Problem> problems_;
};

}  // namespace reelsmith
