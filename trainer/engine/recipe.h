#pragma once

#include <functional>
#include <memory>

#include "trainer/base/log.h"
#include "trainer/data/batch.h"
#include "trainer/media/frames.h"
#include "trainer/weights/parameters.h"

namespace reelsmith {

struct Network {
    std::string name;  ///< also that of its file in a checkpoint
    ParameterSet* parameters;
    bool trains;
};

/// "loss", a mean over the batch that is minimised, and any other scalars to be logged.
using Losses = NamedTensors;

/// One optimizer's share of a step.
struct Update {
    /// Names its state in a checkpoint, and prefixes its metrics unless it is the first update.
    std::string name;
    std::vector<std::string> networks;
    std::function<Losses(const Batch&)> losses;
};

using PreviewSink = std::function<void(const std::string& caption, const Frames& frames)>;

/// A training method. It says what to compute; the engine owns the loop, devices, precision, optimizers,
/// checkpoints and logs. A recipe's constructor checks the config and the model's files without reading
/// any tensor, and throws ConfigError.
class Recipe {
public:
    Recipe() = default;
    Recipe(const Recipe&) = delete;
    Recipe& operator=(const Recipe&) = delete;
    virtual ~Recipe() = default;

    virtual std::vector<Network> networks() = 0;
    /// Not called when only sampling. Throws ConfigError.
    virtual std::unique_ptr<SampleSource> openData(Log& log) const = 0;
    /// Run in order on the same batches, at each step.
    virtual std::vector<Update> updates() const = 0;
    /// Called without gradients. The same weights must give the same videos.
    virtual void preview(Device device, const PreviewSink& sink) const = 0;
};

}  // namespace reelsmith
