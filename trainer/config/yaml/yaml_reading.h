#pragma once

// Private to the config layer, the only one that links yaml-cpp.

#include <yaml-cpp/yaml.h>

#include "trainer/config/schema.h"

namespace reelsmith {

/// As YAML::Load, but it also throws YAML::Exception for a text that is too deep or expands too much.
YAML::Node loadYaml(const std::string& text);

/// The one map that `text` holds. Throws ConfigError, with `source` as the origin.
YAML::Node loadYamlMap(const std::string& text, const std::string& source);

/// A scalar, or a list of them; null is empty. Throws BadInput for anything else.
RawValue toRawValue(const YAML::Node& node);

}  // namespace reelsmith
