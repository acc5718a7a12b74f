#include "trainer/weights/init.h"

#include <cmath>
#include <numbers>

namespace reelsmith {
namespace {

Tensor unitSample(Init::Distribution distribution, const Shape& shape, Seed seed) {
    if (distribution == Init::Distribution::Normal) return at::randn(shape, makeGenerator(seed));
    const Tensor uniform = at::rand(shape, makeGenerator(seed)) * 2 - 1;
    if (distribution == Init::Distribution::Uniform) return uniform * std::numbers::sqrt3;
    return (uniform * std::erf(1 / std::numbers::sqrt2)).erfinv() * std::numbers::sqrt2;
}

}  // namespace

Init Init::forFanIn(int64_t fanIn) {
    return {.std = 1 / std::sqrt(3.0 * static_cast<double>(fanIn))};
}

Tensor Init::sample(const Shape& shape, Seed seed) const {
    return formula ? formula() : unitSample(distribution, shape, seed) * std + mean;
}

}  // namespace reelsmith
