#include "trainer/recipes/distill/schedule.h"

#include "trainer/config/values/list_values.h"
#include "trainer/diffusion/flow.h"

namespace reelsmith::distill {

using flow::numTrainTimesteps;
using flow::shiftSigma;

Schedule::Schedule(const Config& config)
    : generatorShift_(config.real("rollout.shift")),
      scoreShift_(config.real("diffusion.shift")),
      timesteps_(parseNumberList(config, "rollout.timesteps", 0, numTrainTimesteps)) {
    if (!timesteps_.empty() && timesteps_.back() == 0) timesteps_.pop_back();  // the end, which is no step
    if (timesteps_.empty() || timesteps_.back() == 0 ||
        std::ranges::adjacent_find(timesteps_, std::less_equal()) != timesteps_.end())
        config.reject("rollout.timesteps", "must be one or more numbers above 0, each below the one before");
    if (config.flag("rollout.warp")) {
        for (double& timestep : timesteps_)
            timestep = numTrainTimesteps * shiftSigma(timestep / numTrainTimesteps, generatorShift_);
    }
    if (const auto* least = std::get_if<int64_t>(&config.value("diffusion.least_timestep")))
        minScoreTimestep_ = *least;
    endScoreTimestep_ = std::max<int64_t>(
        std::llround(config.flag("diffusion.below_first_step") ? timesteps_.front() : numTrainTimesteps), 1);
}

double Schedule::sigma(double timestep) const {
    const double wanted = timestep / numTrainTimesteps;
    const auto entry = [&](double index) {
        return shiftSigma(std::clamp(index, 1.0, numTrainTimesteps) / numTrainTimesteps, generatorShift_);
    };
    const double below = std::floor(numTrainTimesteps * shiftSigma(wanted, 1 / generatorShift_));
    return wanted - entry(below) < entry(below + 1) - wanted ? entry(below) : entry(below + 1);
}

double Schedule::sampleScoreTimestep(Seed seed, int64_t exitStep) const {
    const int64_t least = std::min(minScoreTimestep_.value_or(static_cast<int64_t>(timesteps_.at(exitStep))),
                                   endScoreTimestep_ - 1);
    const auto drawn = static_cast<double>(least + seed.randint(endScoreTimestep_ - least));
    return std::clamp(numTrainTimesteps * shiftSigma(drawn / numTrainTimesteps, scoreShift_), 20.0, 980.0);
}

}  // namespace reelsmith::distill
