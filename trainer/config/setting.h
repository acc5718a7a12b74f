#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "trainer/config/values/span.h"

namespace reelsmith {

using TextList = std::vector<std::string>;

/// A setting as the user wrote it, before any check.
using RawValue = std::variant<std::string, TextList>;

/// A setting that has been checked. Choices and paths are strings.
using Value = std::variant<bool, int64_t, double, Span, std::string, TextList>;

enum class SettingType : uint8_t {
    Flag,
    Integer,
    Real,
    Span,
    Choice,
    Text,
    Lines,
    Words,
    InputPath,
    InputPaths,
    OutputPath
};

/// The one declaration of a setting. Validation, `--set`, the studio's form and the reference page
/// all come from it.
struct Setting {
    std::string key;  ///< "seed", or "section.name"
    std::string label;
    SettingType type = SettingType::Text;
    std::optional<RawValue> defaultValue;  ///< none: the user must give a value
    std::string help;
    double min = 0;
    double max = std::numeric_limits<int32_t>::max();
    TextList choices;         ///< for a number or a flag, words that may stand in its place
    bool fixedInRun = false;  ///< changing it would make a continued run a different one
    bool mayBeFile = false;   ///< for a path that need not be a folder
    bool basic = false;       ///< among the few that the studio shows at first; the rest are advanced

    bool isList() const { return type == SettingType::Lines || type == SettingType::Words || isPathList(); }
    bool isPath() const { return type == SettingType::InputPath || type == SettingType::OutputPath; }
    bool isPathList() const { return type == SettingType::InputPaths; }
    bool hasPaths() const { return isPath() || isPathList(); }
    /// A path to a run's model or data: its content is fixed, but it may move.
    bool isRunInput() const { return isPath() && fixedInRun; }
    /// Empty for a top-level key.
    std::string section() const;
    /// "a whole number from 1 to 64"
    std::string expectation() const;
    /// Throws BadInput unless `entry` is of the right type and in range.
    Value parse(const RawValue& entry) const;
};

}  // namespace reelsmith
