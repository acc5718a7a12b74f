#pragma once

#include <string>
#include <vector>

#include "trainer/media/frames.h"

namespace reelsmith {

/// What a list's row, or the settings, say of one source, as it is written. Empty where nothing is said.
struct SourceCells {
    std::string resolutions;
    std::string lengths;
    std::string masks;
    std::string weight;
    std::string regularisation;
    std::string misnamedColumn;  ///< the name of a column that may have been meant for one of those
    bool areSettings = false;

    /// The names of the columns that are not empty.
    std::vector<std::string> given() const;
};

/// How the clips of one folder or list train.
struct SourceOptions {
    std::vector<Size> resolutions;  ///< in place of data.width and data.height; a clip trains at each
    std::vector<int> lengths;       ///< in place of data.frames and data.lengths
    std::string masks;              ///< the folder of loss masks
    double weight = 1;
    bool isRegularisation = false;

    bool operator==(const SourceOptions&) const = default;

    /// Those of a source that this one names. `root` is where its paths start. Throws BadInput.
    SourceOptions nested(const SourceCells& cells, const std::string& root) const;
    /// Whether a recipe must have buckets for each source, or weigh its loss, to follow these.
    bool changesShapesOrLoss() const { return *this != SourceOptions{.isRegularisation = isRegularisation}; }
    /// "at 832×480 and 512×512", "17 or 33 frames long", "weight 0.5" and "regularisation", as they apply.
    std::vector<std::string> describe() const;
};

inline const SourceOptions defaultSourceOptions;

}  // namespace reelsmith
