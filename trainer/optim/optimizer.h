#pragma once

#include <set>

#include "trainer/ops/weight_copies.h"
#include "trainer/optim/parameter_groups.h"

namespace reelsmith {

/// What all optimizers share: groups, state, and unscaling and clipping gradients. As in torch.optim, a
/// parameter without a gradient is left alone, with its state. No call waits for the device.
class Optimizer {
public:
    struct Member {
        std::string name;
        Tensor parameter;
        ParamGroupOptions groupOptions;
        Shape shape = parameter.sizes().vec();  ///< of the full tensor, if `parameter` is a shard
        std::string network;
    };

    Optimizer(const Optimizer&) = delete;
    Optimizer& operator=(const Optimizer&) = delete;
    virtual ~Optimizer() = default;

    /// Has the next step() unscale the gradients by `lossScale`, and clip them to a total norm of `maxNorm`
    /// unless that is 0. Returns the unscaled norm before clipping. `globalNorm` turns this rank's norm into
    /// that of all shards.
    Tensor clipGradNorm(double maxNorm, double lossScale = 1,
                        const std::function<Tensor(const Tensor&)>& globalNorm = {});

    /// Updates the parameters that have a gradient, and frees the gradients. It writes their `copies` too, if
    /// OptimizerOptions::writesCopies().
    void step(double learningRate, double weightDecay, const WeightCopies& copies = {});
    void zeroGrad();
    /// What the groups multiply the learning rate by.
    std::set<double> lrRatios() const;
    /// If it finds rates itself: those that the next step() will take, as metrics, of which one is "lr".
    virtual NamedTensors adaptedRates(double /*learningRate*/) const { return {}; }

    /// Each parameter's state as "NAME.KEY". These are the live tensors.
    virtual NamedTensors state() const;
    /// The shapes of state() for unsharded parameters.
    std::map<std::string, Shape> stateShapes() const;

protected:
    struct Slot : Member {
        NamedTensors state;
    };
    using SlotList = std::vector<const Slot*>;

    /// Makes the tensors require gradients.
    Optimizer(const std::vector<Member>& members,
              const std::function<NamedTensors(const Member&)>& emptyState);

    /// Gradients are yet to be multiplied by the scalar `gradScale`, if it is defined. They may be
    /// overwritten.
    virtual void update(double learningRate, double weightDecay, const Tensor& gradScale,
                        const WeightCopies& copies) = 0;
    /// Of an entry of the slot's state, for the unsharded parameter.
    virtual Shape fullShape(const Slot& slot, const std::string& key) const;

    /// The parameters that have a gradient, by group.
    std::map<ParamGroupOptions, SlotList> slotsToUpdate() const;
    /// In runs whose temporaries take little memory. A large tensor is a run by itself.
    static std::vector<SlotList> inChunks(const SlotList& slots);

    static Tensors parametersOf(const SlotList& slots);
    static Tensors gradientsOf(const SlotList& slots);
    static Tensors stateOf(const SlotList& slots, const std::string& key);

private:
    std::vector<Slot> slots_;
    Tensor gradScale_;  // from clipGradNorm(); undefined for 1
};

}  // namespace reelsmith
