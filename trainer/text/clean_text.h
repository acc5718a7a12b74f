#pragma once

#include <string>

namespace reelsmith {

/// OpenCLIP's and Wan's basic_clean, which their models expect: ftfy.fix_text(), then html.unescape() twice.
/// Mojibake ("cafÃ©") is left alone, since to repair it is to guess an encoding.
std::string basicClean(const std::string& caption);

/// Wan's prompt_clean: basicClean(), with whitespace collapsed and trimmed.
std::string promptClean(const std::string& prompt);

/// basicClean(), and Greek final sigma as str.lower() gives it, since the tokenizer lowercases each character
/// alone.
std::string cleanForClip(const std::string& caption);

}  // namespace reelsmith
