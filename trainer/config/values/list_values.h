#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

/// The items of a list setting. "16:9, 1:1" typed as one text is two words.
TextList splitListSetting(const Config& config, std::string_view key);

/// Likewise, as numbers from `min` to `max`. Throws ConfigError.
std::vector<double> parseNumberList(const Config& config, std::string_view key, double min, double max);

/// The value of a setting that has paths, with only the last name of each, which stays when a file moves.
Value fileNamesIn(const Value& value);

}  // namespace reelsmith
