#include "tests/fuzz/fuzz_target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    try {
        fuzz({reinterpret_cast<const char*>(data), size});
    } catch (const reelsmith::BadInput&) {
        return 0;  // refused, as it should be
    }
    return 0;
}
