#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

inline constexpr size_t maxConfigBytes = size_t{1} << 20U;

/// The result of parsing, kept even if the config is invalid, since an editor has to show it.
struct ParsedConfig {
    const Schema* schema = nullptr;           ///< null if the YAML or the recipe is invalid
    std::map<std::string, RawValue> entries;  ///< what the user wrote
    std::optional<Config> config;             ///< none if there are problems
    std::vector<Problem> problems;
};

/// A replacement for resolvePath(), which touches the disk.
using PathResolver = std::function<std::string(const std::string& path, const fs::path& base)>;

/// `file` names the text in messages and anchors its relative paths; it is not read.
/// Each override is "KEY=VALUE", with paths relative to the working directory.
ParsedConfig parseConfig(const Catalog& catalog, const std::string& text, const fs::path& file,
                         const TextList& overrides = {}, const PathResolver& resolve = resolvePath);

/// The text of `file`, or of standard input for "-". Throws BadInput.
std::string readConfigText(const fs::path& file);

/// Reads `file`, or standard input for "-". Throws ConfigError with every problem found.
Config loadConfig(const Catalog& catalog, const fs::path& file, const TextList& overrides = {});

}  // namespace reelsmith
