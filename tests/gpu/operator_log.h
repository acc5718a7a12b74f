#pragma once

#include <functional>
#include <string>
#include <vector>

#include "trainer/weights/tensor.h"

namespace reelsmith::gpu {

struct OperatorCall {
    std::string name;  ///< "aten::item"
    Shape shape;       ///< of the first argument, if that is a tensor
};

/// The ATen operators that `work` calls, those of its backward passes included.
std::vector<OperatorCall> operatorsCalledBy(const std::function<void()>& work);

}  // namespace reelsmith::gpu
