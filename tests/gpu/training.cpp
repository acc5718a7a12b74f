// A few updates in each precision, against fp32 on the CPU.

#include <cmath>

#include "tiny_training.h"
#include "trainer/optim/loss_scaler.h"

namespace reelsmith::gpu {
namespace {

constexpr int updates = 4;

struct History {
    std::vector<double> losses;
    std::vector<double> gradientNorms;
    int overflows = 0;

    /// The losses themselves would be close even if nothing were learnt.
    Tensor progress() const { return losses.front() - at::tensor(losses); }
};

History train(Device device, at::ScalarType precision) {
    TinyTraining training({device, precision});
    LossScaler scaler{.scale = precision == at::kHalf ? 0x1p22 : 1};  // too high for fp16, on purpose
    History history;
    while (std::ssize(history.losses) < updates) {
        const auto [loss, norm] = training.computeGradients(scaler.scale);
        if (std::isfinite(norm.item<double>())) {
            training.update();
            scaler.noteUpdate();
            history.losses.push_back(loss.item<double>());
            history.gradientNorms.push_back(norm.item<double>());
        } else {
            training.skipUpdate();
            ++history.overflows;
            if (!scaler.backOff()) throw std::runtime_error(nameOf(precision) + " gradients are not finite");
        }
    }
    return history;
}

}  // namespace

void checkTraining(Checks& checks) {
    const History exact = train(at::kCPU, at::kFloat);
    for (const auto& [precision, bound] :
         {std::pair{at::kFloat, 1e-3}, {at::kHalf, 2e-2}, {at::kBFloat16, 1e-1}}) {
        const std::string what = fmt::format("{} updates in {}", updates, nameOf(precision));
        if (!checks.supports(precision)) {
            Checks::skip(what, "this GPU lacks it");
            continue;
        }
        const History history = train(checks.device(), precision);
        checks.compare(what + ": fall of the loss", history.progress(), exact.progress(), bound);
        checks.compare(what + ": gradient norms", at::tensor(history.gradientNorms),
                       at::tensor(exact.gradientNorms), bound);
        if (precision == at::kHalf) {
            checks.expect(what + ": overflows lower the loss scale", history.overflows > 0,
                          fmt::format("{} times", history.overflows));
        }
    }
}

}  // namespace reelsmith::gpu
