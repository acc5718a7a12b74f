#pragma once

#include <functional>
#include <memory>

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/dataloader/batch.h"
#include "trainer/dataloader/encoders.h"
#include "trainer/distributed/launch_info.h"
#include "trainer/media/frames.h"
#include "trainer/weights/parameter_set.h"

namespace reelsmith {

struct Network {
    std::string name;  ///< also that of its file in a checkpoint
    ParameterSet* parameters;
    bool trains;                 ///< as far as the optimizer's settings do not freeze it
    bool usesEma = true;         ///< if it trains, and the run keeps a moving average
    bool usedInPreviews = true;  ///< false if previews never use it
    /// False for a frozen network that no loss reads, not even in validation, such as an expert that the run
    /// does not train. It is in memory only while previews are rendered.
    bool usedInTraining = true;
};

/// "loss", a mean over the batch that is minimised, and any other scalars to be logged. One that only some
/// batches have is averaged over those. Validation logs each "loss_PART" too, as "val_loss_PART".
using Losses = NamedTensors;

/// A loss and the networks that it trains, which get an optimizer of their own. Most recipes have one.
/// `distill` has two, as a GAN has: the critic's and the generator's.
struct Update {
    /// Names its state in a checkpoint, and prefixes its metrics unless it is the first update.
    std::string name;
    std::vector<std::string> networks;
    std::function<Losses(const Batch&)> losses;
    int64_t every = 1;                  ///< it is made at the steps that this divides; 1 for the first
    std::string section = "optimizer";  ///< of the settings that has its lr, beta1, beta2 and clip_norm
    /// The random draws that change its work on batches of one shape, if any do. FLOPs are counted for each.
    std::function<std::vector<int64_t>(const Batch&)> costDraws;

    /// The share of steps that make it.
    double frequency() const { return 1 / static_cast<double>(every); }
    bool trains(const Network& network) const { return std::ranges::count(networks, network.name) > 0; }
};

/// What a trivial model would score, for the user to compare the loss with.
struct LossBaseline {
    std::string metric;       ///< among the first update's Losses; in validation it is logged as val_METRIC
    std::string description;  ///< of that model, for the log: "predicting zeros"
};

using PreviewSink = std::function<void(const std::string& caption, const Frames& frames)>;

/// Gives the clips that previews may start from, and opens them if need be.
using Examples = std::function<const Subset&()>;

struct PreviewContext {
    Device device;
    PreviewSink sink;
    /// To be called between pieces of work. Throws if the run has to end.
    std::function<void()> throwIfInterrupted;
    /// Through the encoder of captions, if the recipe has one.
    std::function<Tensor(const std::string&)> embed;
    /// Each rank renders its share() of the videos.
    WorldInfo world;
    Examples examples;
    /// Through the text encoder that has the name.
    std::function<Tensor(const std::string& name, const std::string& text)> embedAs;
    /// Adds to the end of the video that `sink` was last given, so that a long one is never whole in memory.
    std::function<void(const Frames&)> extend;
};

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
    /// A recipe that has any must have the `cache` settings.
    virtual Encoders encoders() const { return {}; }
    /// Opens the `data.path` of `config`, which may be the validation clips. Not called when only sampling.
    /// Throws ConfigError.
    virtual std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const = 0;
    /// Run in order on the same batches, at each step. The first also gives the validation loss. A choice of
    /// which blocks to run must come out the same on all ranks, or sharded ones wait for each other for ever.
    virtual std::vector<Update> updates() const = 0;
    virtual std::optional<LossBaseline> baseline() const { return std::nullopt; }
    /// Called without gradients. The same weights must give the same videos.
    virtual void preview(const PreviewContext& context) const = 0;
    /// The keys of the pictures that previews of this model can be given, for the studio to offer them.
    virtual TextList previewPictures() const { return {}; }
    /// `config` with the model's own `preview` settings, such as its steps, where it leaves them to the
    /// model.
    virtual Config withModelDefaults(const Config& config) const { return config; }
    /// The frames per second of the user's clip, if that is what preview() works on.
    virtual std::optional<double> sourceFps() const { return std::nullopt; }
    /// A batch as videos, for the user to see what the model gets. By default, each "video" with its caption.
    virtual void visualizeBatch(const Batch& batch, const PreviewSink& sink) const;
    /// False if exportTo() takes each tensor through ParameterSet::value(), so that none has to be loaded.
    virtual bool loadsForExport() const { return true; }
    /// Writes the networks into an existing, empty folder, in the form that other programs load.
    virtual void exportTo(const fs::path& folder, at::ScalarType type) const = 0;
};

}  // namespace reelsmith
