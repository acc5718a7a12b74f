#pragma once

#include <optional>
#include <string_view>

namespace reelsmith {

/// A folder whose name is REPEATS_NAME, as kohya's trainers have them.
struct RepeatFolder {
    std::string_view folderName;
    int repeats = 1;
    std::string_view caption;  ///< NAME

    /// The number is not padded, as that of 01_beach is, nor as large as a year.
    bool looksDeliberate() const { return !folderName.starts_with('0') && repeats < 1000; }
};

/// The innermost such folder that `path` lies in, below the folder `top`. The views are of `path`.
std::optional<RepeatFolder> repeatFolderOf(std::string_view path, std::string_view top);

}  // namespace reelsmith
