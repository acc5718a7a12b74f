#include "trainer/optim/adafactor.h"

#include <cmath>

namespace reelsmith {
namespace {

NamedTensors emptyAdafactorState(const Optimizer::Member& member) {
    NamedTensors state{{"step", at::zeros({}, at::kLong)}};  // on the host, which computes the decay
    for (const auto& [key, shape] : Adafactor::momentShapes(member.shape))
        state[key] = at::zeros(shape, member.parameter.options());
    return state;
}

}  // namespace

Adafactor::Adafactor(const std::vector<Member>& members) : Optimizer(members, emptyAdafactorState) {}

std::map<std::string, Shape> Adafactor::momentShapes(const Shape& shape) {
    if (shape.size() < 2) return {{"exp_avg_sq", shape}};
    const Shape rows(shape.begin(), shape.end() - 1);
    Shape columns = rows;
    columns.back() = shape.back();
    return {{"exp_avg_sq_row", rows}, {"exp_avg_sq_col", columns}};
}

// Tensors of one shape are stacked, since a launch for each of a thousand adapters would leave a GPU idle.
void Adafactor::update(double learningRate, double weightDecay, const Tensor& gradScale,
                       const WeightCopies& /*copies*/) {
    for (const auto& [group, slots] : slotsToUpdate()) {
        const double rate = learningRate * group.lrRatio;
        std::map<std::pair<Shape, int64_t>, SlotList> byShapeAndStep;
        for (const Slot* slot : slots)
            byShapeAndStep[{slot->shape, ++*slot->state.at("step").data_ptr<int64_t>()}].push_back(slot);
        for (const auto& [shapeAndStep, alike] : byShapeAndStep) {
            for (const SlotList& chunk : inChunks(alike)) {
                const Tensor gradients = at::stack(gradientsOf(chunk));
                if (gradScale.defined()) gradients.mul_(gradScale);
                const Tensor direction = directionOf(chunk, gradients, shapeAndStep.second);
                const Tensors parameters = parametersOf(chunk);
                if (group.useWeightDecay && weightDecay > 0)
                    at::_foreach_mul_(parameters, 1 - rate * weightDecay);
                at::_foreach_sub_(parameters, direction.unbind(), rate);
            }
        }
    }
}

Tensor Adafactor::directionOf(const SlotList& chunk, const Tensor& gradients, int64_t step) {
    constexpr double epsilon = 1e-30;
    constexpr double decayRate = -0.8;
    const auto runningMean = [&](const std::string& key, const Tensor& latest) {
        const Tensors moments = stateOf(chunk, key);
        Tensor stacked =
            at::stack(moments).lerp_(latest + epsilon, std::pow(static_cast<double>(step), decayRate));
        at::_foreach_copy_(moments, stacked.unbind());
        return stacked;
    };
    const Tensor squares = gradients.square();
    if (chunk.front()->shape.size() < 2) {
        gradients.mul_(runningMean("exp_avg_sq", squares).rsqrt_());
    } else {
        const Tensor rows = runningMean("exp_avg_sq_row", squares.mean(-1));
        const Tensor columns = runningMean("exp_avg_sq_col", squares.mean(-2));
        gradients.mul_((rows / rows.mean(-1, true)).rsqrt_().unsqueeze(-1))
            .mul_(columns.rsqrt().unsqueeze(-2));
    }
    // Each tensor's update is clipped to a root mean square of 1.
    const Tensor flat = gradients.view({std::ssize(chunk), -1});
    const Tensor rms =
        at::linalg_vector_norm(flat, 2, 1, true) / std::sqrt(static_cast<double>(flat.size(1)));
    flat.div_(rms.clamp_min(1));
    return gradients;
}

}  // namespace reelsmith
