#pragma once

#include <ATen/ATen.h>

#include <map>
#include <string>

#include "trainer/base/seed.h"

namespace reelsmith {

using at::Device;
using at::Tensor;
using Shape = std::vector<int64_t>;
using Tensors = std::vector<Tensor>;
using NamedTensors = std::map<std::string, Tensor>;

inline bool requiresGrad(const Tensor& tensor) {
    return tensor.defined() && tensor.requires_grad();
}

/// A generator of its own. LibTorch's global one is never used, since threads would share it.
at::Generator makeGenerator(Seed seed, Device device = at::kCPU);

/// [seeds, shape...] of unit Gaussian noise, each row from its own seed and `purpose`. It is drawn on
/// the CPU, so that it is the same on every device.
Tensor randnPerSample(const std::vector<Seed>& seeds, std::string_view purpose, at::IntArrayRef shape,
                      Device device);

/// Without the stack trace that LibTorch's errors carry.
inline std::string messageOf(const std::exception& error) {
    const auto* torchError = dynamic_cast<const c10::Error*>(&error);
    return torchError == nullptr ? error.what() : torchError->what_without_backtrace();
}

}  // namespace reelsmith
