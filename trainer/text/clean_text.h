#pragma once

#include <string>

namespace reelsmith {

/// The tidying that OpenCLIP and Wan give a caption before tokenizing, and that their models expect:
/// HTML escapes, curly quotes, ligatures, full-width forms and control characters.
/// Text once decoded in the wrong encoding ("cafÃ©"), and rare or unterminated escapes, are left alone.
std::string basicClean(const std::string& caption);

/// Also Greek final sigma, for a tokenizer that then lowers the case letter by letter.
std::string cleanForClip(const std::string& caption);

}  // namespace reelsmith
