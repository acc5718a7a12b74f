#include "trainer/text/sentencepiece/precompiled_charsmap.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace reelsmith {
namespace {

uint64_t takeVarint(std::string_view& bytes) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        value |= uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) break;
    }
    return value;
}

/// The last string or message with this number in a protobuf message, or an empty one.
std::string_view fieldOf(std::string_view message, uint64_t number) {
    enum Wire : uint8_t { Varint = 0, Fixed64 = 1, Counted = 2, Fixed32 = 5 };
    std::string_view found;
    while (!message.empty()) {
        const uint64_t tag = takeVarint(message);
        uint64_t length = 0;
        switch (tag & 7U) {
            case Varint: takeVarint(message); break;
            case Fixed64: length = 8; break;
            case Counted: length = takeVarint(message); break;
            case Fixed32: length = 4; break;
            default: return found;
        }
        if (tag == (number << 3U | Counted)) found = message.substr(0, length);
        message.remove_prefix(std::min<uint64_t>(length, message.size()));
    }
    return found;
}

uint32_t wordAt(std::string_view bytes, size_t index) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[4 * index], 4);
    return word;
}

}  // namespace

// The table is the size of a double-array trie, the trie, and the replacements that its leaves point into.
bool hasValidCharsmap(std::string_view model) {
    const std::string_view table = fieldOf(fieldOf(model, 3), 2);  // normalizer_spec.precompiled_charsmap
    if (table.empty()) return true;
    if (table.size() < 8 || wordAt(table, 0) < 4 || wordAt(table, 0) > table.size() - 4) return false;
    const std::string_view trie = table.substr(4, wordAt(table, 0));
    const size_t replacementBytes = table.size() - 4 - trie.size();

    constexpr uint32_t isLeaf = 1U << 31U;
    constexpr uint32_t hasLeaf = 1U << 8U;
    constexpr uint32_t isFar = 1U << 9U;
    for (size_t i = 0; i < trie.size() / 4; ++i) {
        const uint32_t unit = wordAt(trie, i);
        if (i > 0 && (unit & isLeaf) != 0) continue;
        const size_t children = i ^ (unit >> 10U << ((unit & isFar) != 0 ? 8U : 0U));
        if ((children | 0xFFU) >= trie.size() / 4) return false;
        if ((unit & hasLeaf) != 0 && (wordAt(trie, children) & ~isLeaf) >= replacementBytes) return false;
    }
    return true;
}

}  // namespace reelsmith
