#pragma once

#include "trainer/base/io/local_file.h"

namespace reelsmith {

/// Since iOS 18, a photo's metadata and gain map also refer to its HDR rendition, for which libheif
/// before 1.18 refuses the file. Removes such references from `bytes`, the start of `file`, and moves nothing
/// else. Private to the media layer.
void simplifyHeifReferences(const LocalFile& file, std::string& bytes);

}  // namespace reelsmith
