#include <array>
#include <bit>

#include "tests/fuzz/fuzz_target.h"
#include "tests/support/in_bounds.h"
#include "trainer/formats/tensor_index.h"

using namespace reelsmith;

/// Text is taken for a header and given its length, which mutations would seldom get right.
void fuzz(std::string_view input) {
    std::string file(input);
    if (input.starts_with('{')) {
        const auto length = std::bit_cast<std::array<char, 8>>(input.size());
        file = std::string(length.begin(), length.end()) + file + std::string(256, '\0');
        input = file;
    }
    require(testing::inBounds(indexTensors(input), input.size()));
}
