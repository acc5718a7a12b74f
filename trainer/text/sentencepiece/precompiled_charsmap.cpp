#include "trainer/text/sentencepiece/precompiled_charsmap.h"

#include <protozero/pbf_reader.hpp>

#include <cstdint>
#include <cstring>

#include "trainer/text/sentencepiece/model_proto.h"

namespace reelsmith {
namespace {

uint32_t wordAt(std::string_view bytes, size_t index) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[4 * index], 4);
    return word;
}

/// A charsmap is the size of a double-array trie, the trie, and the replacements that its leaves point into.
bool isValidCharsmap(std::string_view table) {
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

}  // namespace

bool hasValidCharsmap(std::string_view model) try {
    constexpr auto bytes = protozero::pbf_wire_type::length_delimited;
    for (protozero::pbf_reader proto(model.data(), model.size());
         proto.next(ModelProtoField::normalizerSpec, bytes);) {
        for (auto spec = proto.get_message(); spec.next(NormalizerSpecField::precompiledCharsmap, bytes);) {
            const protozero::data_view charsmap = spec.get_view();
            if (!isValidCharsmap({charsmap.data(), charsmap.size()})) return false;
        }
    }
    return true;
} catch (const protozero::exception&) {
    return false;
}

}  // namespace reelsmith
