#include "trainer/weights/residency.h"

#include <malloc.h>

namespace reelsmith {

void Residency::load(Device device, Seed seed) {
    loadLazily(device, seed);
    ensureLoaded();
}

void Residency::loadLazily(Device device, Seed seed) {
    unload();
    device_ = device;
    loader_->setSeed(seed);
}

void Residency::ensureLoaded() {
    if (isLoaded_) return;
    loadWrapper_([&] {
        for (auto& [name, slot] : *slots_) {
            const auto read = [&] { return loader_->read(name); };
            slot.value = slot.provider == nullptr ? read().to(device_, at::kFloat)
                                                  : slot.provider->load(slot.unit, name, slot.shape, read);
        }
    });
    isLoaded_ = true;
}

void Residency::unload() {
    for (auto& [name, slot] : *slots_) {
        if (slot.provider != nullptr) slot.provider->unload(slot.unit);
        slot.value.reset();
    }
    if (std::exchange(isLoaded_, false)) ::malloc_trim(0);
}

void Residency::setProvider(const std::string& name, ParameterProvider& provider, int unit) {
    slots_->at(name).provider = &provider;
    slots_->at(name).unit = unit;
}

}  // namespace reelsmith
