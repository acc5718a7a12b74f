#pragma once

#include <string>

namespace reelsmith {

/// OpenCLIP's and Wan's basic_clean, which their models expect: the parts of ftfy that fix HTML entities,
/// curly quotes, ligatures, full-width forms and control characters. Mojibake ("cafÃ©") and rare or
/// unterminated entities are left alone.
std::string basicClean(const std::string& caption);

/// basicClean(), and Greek final sigma as str.lower() gives it, since the tokenizer lowercases each character
/// alone.
std::string cleanForClip(const std::string& caption);

}  // namespace reelsmith
