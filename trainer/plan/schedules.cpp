#include "trainer/plan/schedules.h"

#include <cmath>
#include <numbers>

namespace reelsmith {
namespace {

LrSchedule::Kind parseScheduleKind(const std::string& name) {
    using enum LrSchedule::Kind;
    static const std::map<std::string, LrSchedule::Kind> kinds{{"constant", Constant},
                                                               {"linear", Linear},
                                                               {"polynomial", Polynomial},
                                                               {"cosine", Cosine},
                                                               {"cosine_restarts", CosineRestarts},
                                                               {"cyclic", Cyclic}};
    return kinds.at(name);
}

double fraction(int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
}

/// From 1 at the start to 0 at the end.
double halfCosine(double done) {
    return (1 + std::cos(std::numbers::pi * done)) / 2;
}

/// From 1 at the peak to 0 at the final rate, `past` updates after the first one at the peak.
double decayFactor(const LrSchedule& s, int64_t past) {
    const int64_t length = s.totalSteps - s.warmupSteps;
    switch (s.kind) {
        case LrSchedule::Kind::Linear: return 1 - fraction(past, length);
        case LrSchedule::Kind::Polynomial: return std::pow(1 - fraction(past, length), s.power);
        case LrSchedule::Kind::Cosine: return halfCosine(fraction(past, length));
        case LrSchedule::Kind::CosineRestarts: return halfCosine(fraction(past * s.cycles % length, length));
        case LrSchedule::Kind::Constant:
        case LrSchedule::Kind::Cyclic: break;
    }
    return 1;
}

double cyclic(const LrSchedule& s, int64_t update) {
    const int64_t peakAt = std::max<int64_t>(s.warmupSteps, 1);
    if (update < peakAt) return 1 - halfCosine(fraction(update, peakAt));
    return std::lerp(s.finalRatio, 1,
                     halfCosine(fraction((update - peakAt) % (s.cycleSteps + 1), s.cycleSteps)));
}

}  // namespace

LrSchedule LrSchedule::from(const Config& config, const Plan& plan) {
    const double scale = config.flag("optimizer.scale_lr")
                             ? fraction(plan.samplesPerStep(), config.integer("optimizer.base_batch"))
                             : 1;
    LrSchedule schedule{.peak = config.real("optimizer.lr") * scale,
                        .warmupSteps = plan.steps(config.span("optimizer.warmup_steps")),
                        .totalSteps = plan.totalSteps(),
                        .kind = parseScheduleKind(config.text("optimizer.schedule")),
                        .finalRatio = config.real("optimizer.final_ratio"),
                        .cycles = config.integer("optimizer.cycles"),
                        .power = config.real("optimizer.power"),
                        .cycleSteps = plan.steps(config.span("optimizer.cycle_steps"))};
    if (schedule.kind == Kind::Cyclic && schedule.cycleSteps == 0)
        config.reject("optimizer.cycle_steps", "must be above 0 for the cyclic schedule");
    return schedule;
}

double LrSchedule::operator()(int64_t update) const {
    if (kind == Kind::Cyclic) return peak * cyclic(*this, update);
    if (update <= warmupSteps) return peak * fraction(update, warmupSteps);
    return peak * std::lerp(finalRatio, 1, decayFactor(*this, update - 1 - warmupSteps));
}

WeightDecaySchedule WeightDecaySchedule::from(const Config& config, const Plan& plan) {
    const double first = config.real("optimizer.weight_decay");
    const auto* last = std::get_if<double>(&config.value("optimizer.final_weight_decay"));
    return {first, last == nullptr ? first : *last, plan.totalSteps()};
}

double WeightDecaySchedule::operator()(int64_t update) const {
    return std::lerp(last, first, halfCosine(fraction(update - 1, totalSteps)));
}

}  // namespace reelsmith
