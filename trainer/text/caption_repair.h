#pragma once

#include <string>

namespace reelsmith {

/// The tidying that OpenCLIP gives a caption before tokenizing, and that models trained with it expect:
/// HTML escapes, curly quotes, ligatures, full-width forms, control characters and Greek final sigma.
/// Text once decoded in the wrong encoding ("cafÃ©"), and rare or unterminated escapes, are left alone.
std::string repairCaption(const std::string& caption);

}  // namespace reelsmith
