#include "trainer/weights/module_layout.h"

#include <algorithm>

namespace reelsmith {

void ModuleLayout::addBlock(const std::string& prefix) {
    if (std::ranges::any_of(blocks_, [&](const std::string& outer) { return prefix.starts_with(outer); }))
        return;
    std::erase_if(blocks_, [&](const std::string& inner) { return inner.starts_with(prefix); });
    blocks_.push_back(prefix);
}

std::string ModuleLayout::blockOf(const std::string& name) const {
    std::string outermost = name.substr(0, name.rfind('.') + 1);
    for (const std::string& prefix : blocks_) {
        if (outermost.starts_with(prefix)) outermost = prefix;
    }
    return outermost;
}

int64_t ModuleLayout::layersAfter(const std::string& name) const {
    const auto holds = [&](const std::vector<std::string>& layer) {
        return std::ranges::any_of(layer,
                                   [&](const std::string& prefix) { return name.starts_with(prefix); });
    };
    int64_t after = 0;
    for (const auto& layer : layers_) after = holds(layer) ? 0 : after + 1;
    return after;
}

}  // namespace reelsmith
