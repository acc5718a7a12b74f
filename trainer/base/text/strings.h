#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace reelsmith {

/// Without leading and trailing whitespace. An empty result points at the start of `text`.
std::string_view trimmedView(std::string_view text);
std::string trimmed(std::string_view text);
std::string asciiLower(std::string text);
std::string replaceAll(std::string text, std::string_view from, std::string_view to);

/// The pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

/// Whether `pattern`, in which * is a wildcard, matches a substring of `name`.
bool matchesPattern(const std::string& pattern, const std::string& name);

/// "1,411,233,860"
std::string formatCount(int64_t count);
/// "1 clip", "2 clips"
std::string pluralize(int64_t count, std::string_view noun);
/// "5.6 GB"
std::string formatBytes(int64_t bytes);
/// "42 s", "3 min 05 s", "2 h 10 min"
std::string formatDuration(double seconds);
/// "a, b, c and 7 more"
std::string joinTruncated(const std::vector<std::string>& items, std::string_view separator = ", ");

}  // namespace reelsmith
