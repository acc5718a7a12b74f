#pragma once

#include <functional>

#include "trainer/estimate/scene.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Runs `play` with CPU tensors that have address space but no memory, and with operations that give their
/// results a shape and compute nothing. Large tensors read as zeros, and ParameterSet reads no files. The
/// allocator is the whole process's, so no other thread may use LibTorch meanwhile.
void onStage(const std::function<void()>& play);

// The rest is for use inside onStage().

Scene recordScene(const std::function<void()>& activity);

/// Adds to the scene that is being recorded, if any.
void noteWork(const Kernel& kernel, double amount);
void noteUse(const Tensor& tensor, Use use);

/// Whether the tensor's memory was taken on the stage but outside any scene, as that of weights is.
bool isScenery(const Tensor& tensor);

}  // namespace reelsmith
