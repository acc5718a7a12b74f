#pragma once

#include <map>

#include "trainer/config/schema.h"

namespace reelsmith {

/// `yaml` with the setting `key` ("seed" or "section.name") set to `entry`, and added if it was absent.
/// yaml-cpp drops comments, so the change is spliced into the text: every comment survives, and so do the
/// order and layout of all other lines. Lines must end in "\n". Throws BadInput if `yaml` is not valid.
std::string withSetting(const std::string& yaml, const std::string& key, const RawValue& entry);

/// `yaml` without the setting `key`, and without its section if that is left empty. Comments on the lines
/// that go stay in their place. Throws as withSetting() does.
std::string withoutSetting(const std::string& yaml, const std::string& key);

/// The line, from 1, of each key that is written, sections included. Nothing if `yaml` is not valid.
std::map<std::string, int> settingLines(const std::string& yaml);

/// With "\n" for every kind of line end, as the functions above need.
std::string normalizeLineEnds(const std::string& text);

}  // namespace reelsmith
