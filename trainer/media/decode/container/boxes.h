#pragma once

#include <vector>

#include "trainer/base/io/local_file.h"

namespace reelsmith {

/// A box of an MP4 or QuickTime file. Private to the media layer.
struct Mp4Box {
    std::string type;
    int64_t start = 0;  ///< offsets in the file
    int64_t payload = 0;
    int64_t end = 0;  ///< as declared, so it may lie past the file's
};

/// The box at `offset` in a parent that ends at `end`, if the bytes there can be one.
std::optional<Mp4Box> readBox(const LocalFile& file, int64_t offset, int64_t end);

/// The child at `index` among those of this type.
std::optional<Mp4Box> findBox(const LocalFile& file, const Mp4Box& parent, std::string_view type,
                              int index = 0);

/// Whether the file stops within its media data or a fragment, or before what a segment index lists.
bool endsBeforeItsBoxes(const LocalFile& file);

}  // namespace reelsmith
