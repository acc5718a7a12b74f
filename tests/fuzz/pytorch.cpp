#include "tests/fuzz/fuzz_target.h"
#include "tests/support/in_bounds.h"
#include "trainer/formats/tensor_index.h"
#include "trainer/formats/torch/state_dict.h"
#include "trainer/formats/torch/torch_metadata.h"

using namespace reelsmith;

/// A whole file, or after "=" a bare pickle, which can change its length without breaking an archive.
void fuzz(std::string_view input) {
    if (!input.starts_with('=')) return require(testing::inBounds(indexTensors(input), input.size()));
    constexpr int64_t size = 4096;
    Storages storages;
    const std::string_view keys = "0123456789";
    for (size_t i = 0; i < keys.size(); ++i) storages[keys.substr(i, 1)] = {0, size};
    const Pickle pickle(input.substr(1));
    metadataOfCheckpoint(pickle.root());
    require(testing::inBounds(indexStateDict(pickle.root(), storages), size));
}
