#include "trainer/weights/tensor.h"

#include <ATen/CPUGeneratorImpl.h>

#include "trainer/weights/transfer.h"

namespace reelsmith {

at::Generator makeGenerator(Seed seed, Device device) {
    at::Generator generator =
        device.is_cpu()
            ? at::detail::createCPUGenerator()
            : at::globalContext().getAcceleratorHooksInterface(device.type()).getNewGenerator(device.index());
    generator.set_current_seed(seed.bits());
    return generator;
}

Tensor randnPerSample(const std::vector<Seed>& seeds, std::string_view purpose, at::IntArrayRef shape,
                      Device device) {
    std::vector<Tensor> rows;
    rows.reserve(seeds.size());
    for (const Seed seed : seeds) rows.push_back(at::randn(shape, makeGenerator(seed / purpose)));
    return toDevice(at::stack(rows), device);
}

}  // namespace reelsmith
