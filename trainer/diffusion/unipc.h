#pragma once

#include <functional>

#include "trainer/weights/tensor.h"

namespace reelsmith::flow {

/// UniPC as Wan samples with it: diffusers' UniPCMultistepScheduler for flow matching, of order 2, with `bh2`
/// and the corrector. `sigmas` fall strictly and end in 0. `predict` gives the velocity, once for each step.
Tensor sampleUniPc(Tensor latents, const std::vector<double>& sigmas,
                   const std::function<Tensor(const Tensor& noisy, double sigma)>& predict);

}  // namespace reelsmith::flow
