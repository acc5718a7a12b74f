#include "trainer/plan/plan.h"

#include <cmath>
#include <numeric>

#include "trainer/config/limits.h"

namespace reelsmith {
namespace {

/// Keeps 7% of 100 steps at 7, which is slightly more in floating point.
constexpr double tolerance = 1e-7;

}  // namespace

int64_t Interval::countThrough(int64_t step) const {
    return period == 0 ? 0 : static_cast<int64_t>((static_cast<double>(step) + tolerance) / period);
}

Plan::Plan(const Config& config, std::vector<int64_t> bucketSizes, int ranks)
    : bucketSizes_(std::move(bucketSizes)),
      samplesPerEpoch_(std::accumulate(bucketSizes_.begin(), bucketSizes_.end(), 0.0)),
      samplesPerStep_(config.integer("train.batch_size") * config.integer("train.accumulate") * ranks) {
    checkLimits(config, ranks);
    const Span length = config.span("train.steps");
    if (length.unit == Span::Unit::Percent) config.reject("train.steps", "must be in steps or epochs");
    if (exactSteps(length) > Setting().max)
        config.reject("train.steps", "comes to more than 2 billion steps");
    totalSteps_ = std::max<int64_t>(steps(length), 1);
}

double Plan::exactSteps(Span span) const {
    switch (span.unit) {
        case Span::Unit::Epochs: return span.amount * samplesPerEpoch_ / static_cast<double>(samplesPerStep_);
        case Span::Unit::Percent: return span.amount * static_cast<double>(totalSteps_) / 100;
        case Span::Unit::Steps: break;
    }
    return span.amount;
}

int64_t Plan::steps(Span span) const {
    const auto roundedUp = [](double steps) { return static_cast<int64_t>(std::ceil(steps - tolerance)); };
    if (span.unit != Span::Unit::Epochs) return roundedUp(exactSteps(span));
    int64_t total = 0;
    for (const int64_t size : bucketSizes_)
        total += roundedUp(exactSteps(span) * static_cast<double>(size) / samplesPerEpoch_);
    return total;
}

Interval Plan::interval(Span span) const {
    return {span.amount == 0 ? 0 : std::max(exactSteps(span), 1.0)};
}

}  // namespace reelsmith
