#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reelsmith {

inline constexpr size_t maxCaptionBytes = size_t{64} << 10U;
/// CLIP's 77 tokens less the start and end tokens: the shortest limit of any text encoder.
inline constexpr int clipCaptionTokens = 75;

struct Caption {
    std::string text;
    bool hasAlternatives = false;  ///< each line is a caption of its own
};

/// Trimmed and in NFC, with uniform line ends and spaces. Throws BadInput beyond maxCaptionBytes.
std::string normalizeCaption(std::string_view text);

/// The captions that a normalized text stands for: its lines that are not blank, or else all of it.
std::vector<std::string> alternativesOf(std::string_view text, bool hasAlternatives);

/// Words and punctuation marks, of which each takes at least one token. Of alternatives, the longest counts.
int countWords(std::string_view text, bool hasAlternatives = false);

}  // namespace reelsmith
