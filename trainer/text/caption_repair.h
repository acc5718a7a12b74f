#pragma once

#include <string>

namespace reelsmith {

/// The tidying that OpenCLIP gives a caption before tokenizing, and that models trained with it expect:
/// HTML escapes, curly quotes, ligatures, full-width forms, control characters and Greek final sigma.
/// Text that was once decoded in the wrong encoding ("cafÃ©") is left as it is.
std::string repairCaption(const std::string& caption);

}  // namespace reelsmith
