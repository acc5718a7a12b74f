#pragma once

#include <span>

#include "trainer/base/text/strings.h"

namespace reelsmith {

/// A part of a tensor's name in the original program, and in diffusers. ^ is the start of the name.
struct KeySpelling {
    std::string_view original;
    std::string_view diffusers;
};

// Both replace the table's parts in its order.

inline std::string toDiffusersSpelling(const std::string& key, std::span<const KeySpelling> table) {
    std::string name = "^" + key;
    for (const auto& [original, diffusers] : table) name = replaceAll(std::move(name), original, diffusers);
    return name.substr(1);
}

inline std::string toOriginalSpelling(const std::string& key, std::span<const KeySpelling> table) {
    std::string name = "^" + key;
    for (const auto& [original, diffusers] : table) name = replaceAll(std::move(name), diffusers, original);
    return name.substr(1);
}

}  // namespace reelsmith
