#pragma once

#include <string>

namespace reelsmith {

enum class CharacterClass : uint8_t { Space, Letter, Number, Other };

CharacterClass classify(char32_t code);

/// Unicode's composed form, NFC.
std::u32string toNfc(const std::u32string& text);
/// Unicode's compatibility form, NFKC.
std::u32string toNfkc(const std::u32string& text);
/// Lowercases each character without context.
std::u32string lowercase(const std::u32string& text);

}  // namespace reelsmith
