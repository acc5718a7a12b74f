#include "trainer/recipes/distill/schedule.h"

#include "trainer/config/list_values.h"
#include "trainer/diffusion/flow.h"

namespace reelsmith::distill {

using flow::lastTimestep;

Schedule::Schedule(const Config& config)
    : shift_(config.real("rollout.shift")),
      judgingShift_(config.real("diffusion.shift")),
      steps_(parseNumberList(config, "rollout.timesteps", 0, lastTimestep)) {
    if (!steps_.empty() && steps_.back() == 0) steps_.pop_back();  // the end, which is no step
    if (steps_.empty() || steps_.back() == 0 ||
        std::ranges::adjacent_find(steps_, std::less_equal()) != steps_.end())
        config.reject("rollout.timesteps", "must be one or more numbers above 0, each below the one before");
    if (config.flag("rollout.warp")) {
        for (double& step : steps_) step = lastTimestep * flow::shifted(step / lastTimestep, shift_);
    }
    if (const auto* least = std::get_if<int64_t>(&config.value("diffusion.least_timestep"))) least_ = *least;
    beyond_ = std::max<int64_t>(
        std::llround(config.flag("diffusion.below_first_step") ? steps_.front() : lastTimestep), 1);
}

double Schedule::level(double timestep) const {
    const double wanted = timestep / lastTimestep;
    const auto entry = [&](double number) {
        return flow::shifted(std::clamp(number, 1.0, lastTimestep) / lastTimestep, shift_);
    };
    const double place =
        std::floor(lastTimestep * flow::shifted(wanted, 1 / shift_));  // that shift is the inverse
    return wanted - entry(place) < entry(place + 1) - wanted ? entry(place) : entry(place + 1);
}

double Schedule::drawJudged(Seed seed, int64_t exit) const {
    const int64_t least = std::min(least_.value_or(static_cast<int64_t>(steps_.at(exit))), beyond_ - 1);
    const auto drawn = static_cast<double>(least + seed.randint(beyond_ - least));
    return std::clamp(lastTimestep * flow::shifted(drawn / lastTimestep, judgingShift_), 20.0, 980.0);
}

}  // namespace reelsmith::distill
