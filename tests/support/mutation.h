#pragma once

#include <string>

#include "trainer/base/seed.h"

namespace reelsmith::testing {

/// `bytes` after one to three random edits. Half of the new bytes come from `alphabet`.
inline std::string mutated(std::string bytes, Seed seed, std::string_view alphabet) {
    for (int64_t left = 1 + seed.randint(3); left > 0 && !bytes.empty(); --left) {
        const Seed edit = seed / left;
        const int64_t at = (edit / "place").randint(std::ssize(bytes));
        const int64_t length = 1 + (edit / "length").randint(8);
        const char byte = (edit / "source").randint(2) == 0 ? alphabet[edit.randint(std::ssize(alphabet))]
                                                            : static_cast<char>(edit.randint(256));
        switch ((edit / "kind").randint(8)) {
            case 0: bytes.erase(at, length); break;
            case 1: bytes.insert(at, 1, byte); break;
            case 2: bytes.insert(at, bytes.substr(edit.randint(std::ssize(bytes)), length)); break;
            case 3: bytes.replace(at, length, length, byte); break;
            default: bytes[at] = byte;
        }
    }
    return bytes;
}

}  // namespace reelsmith::testing
