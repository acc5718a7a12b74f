#include "trainer/weights/weights.h"

namespace reelsmith {

Parameter Weights::parameter(const std::string& name, Shape shape, Init init) const {
    return set_->declare(prefix_ + name, {.shape = std::move(shape), .init = std::move(init)});
}

Parameter Weights::matmulWeight(const std::string& name, Shape shape, Init init) const {
    return set_->declare(prefix_ + name,
                         {.shape = std::move(shape), .init = std::move(init), .isMatmulWeight = true});
}

Parameter Weights::loraWeight(const std::string& name, Shape shape, Init init) const {
    return set_->declare(
        prefix_ + name,
        {.shape = std::move(shape), .init = std::move(init), .isMatmulWeight = true, .isOptional = true});
}

Parameter Weights::buffer(const std::string& name, Shape shape, std::function<Tensor()> formula) const {
    return set_->declare(prefix_ + name, {.shape = std::move(shape),
                                          .init = {.formula = std::move(formula)},
                                          .isOptional = true,
                                          .isTrainable = false});
}

Weights Weights::asNextLayer(std::initializer_list<Weights> others) const {
    std::vector<std::string> prefixes{prefix_};
    for (const Weights& other : others) prefixes.push_back(other.prefix_);
    set_->layout.addLayer(prefixes);
    return *this;
}

}  // namespace reelsmith
