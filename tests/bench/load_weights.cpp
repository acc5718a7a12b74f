// Loads a file of weights as training does, and prints in bytes the size of the fp32 model and the peak
// resident memory before and after.

#include <fmt/format.h>

#include "own_memory.h"
#include "trainer/weights/parameter_set.h"

using namespace reelsmith;

int main(int argc, char** argv) try {
    if (argc != 2) throw std::invalid_argument("usage: load-weights FILE");
    const int64_t before = ownMemory("VmHWM:");
    const TensorFile file(argv[1]);
    ParameterSet parameters;
    for (const auto& [name, entry] : file.entries()) parameters.declare(name, {.shape = entry.shape});
    parameters.loader().bind(file);
    parameters.residency().load(at::kCPU, Seed());
    const int64_t peak = ownMemory("VmHWM:");

    double sum = 0;
    for (const auto& entry : parameters.tensors()) sum += entry.second.sum(at::kDouble).item<double>();
    fmt::print(R"({{"model": {}, "before": {}, "peak": {}, "sum": {}}})"
               "\n",
               4 * parameters.numel(), before, peak, sum);
    return 0;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
}
