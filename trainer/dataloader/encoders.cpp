#include "trainer/dataloader/encoders.h"

#include <algorithm>

namespace reelsmith {
namespace {

void addOnce(std::vector<ParameterSet*>& networks, ParameterSet* network) {
    if (network != nullptr && std::ranges::count(networks, network) == 0) networks.push_back(network);
}

}  // namespace

bool Encoders::contains(std::string_view name) const {
    return std::ranges::count(list, name, &CachedEncoder::name) > 0;
}

const CachedEncoder& Encoders::at(std::string_view name) const {
    const auto found = std::ranges::find(list, name, &CachedEncoder::name);
    if (found == list.end()) throw std::out_of_range("the recipe has no encoder " + std::string(name));
    return *found;
}

bool Encoders::readsPixels() const {
    return std::ranges::any_of(list, [](const CachedEncoder& encoder) { return !encoder.text; });
}

std::vector<ParameterSet*> Encoders::textNetworks() const {
    std::vector<ParameterSet*> result;
    for (const CachedEncoder& encoder : list) {
        if (encoder.text) addOnce(result, encoder.parameters);
    }
    return result;
}

std::vector<ParameterSet*> Encoders::networks() const {
    std::vector<ParameterSet*> result = textNetworks();
    for (const CachedEncoder& encoder : list) addOnce(result, encoder.parameters);
    addOnce(result, decoder);
    return result;
}

}  // namespace reelsmith
