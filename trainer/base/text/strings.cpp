#include "trainer/base/text/strings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace reelsmith {

std::string_view trimmedView(std::string_view text) {
    constexpr std::string_view whitespace = " \t\r\n";
    const size_t first = text.find_first_not_of(whitespace);
    if (first == std::string_view::npos) return text.substr(0, 0);
    return text.substr(first, text.find_last_not_of(whitespace) - first + 1);
}

std::string trimmed(std::string_view text) {
    return std::string(trimmedView(text));
}

std::string asciiLower(std::string text) {
    for (char& letter : text) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return text;
}

std::string replaceAll(std::string text, std::string_view from, std::string_view to) {
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> pieces;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        pieces.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return pieces;
}

bool matchesPattern(const std::string& pattern, const std::string& name) {
    size_t from = 0;
    for (const std::string& piece : split(pattern, '*')) {
        from = name.find(piece, from);
        if (from == std::string::npos) return false;
        from += piece.size();
    }
    return true;
}

std::string formatCount(int64_t count) {
    std::string digits = std::to_string(count);
    const size_t sign = count < 0 ? 1 : 0;
    for (size_t end = digits.size(); end > 3 + sign; end -= 3) digits.insert(end - 3, ",");
    return digits;
}

std::string pluralize(int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", formatCount(count), noun, count == 1 ? "" : "s");
}

std::string formatBytes(int64_t bytes) {
    constexpr std::array units{"kB", "MB", "GB", "TB"};
    double size = static_cast<double>(bytes) / 1000;
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < units.size(); ++unit) size /= 1000;
    return fmt::format("{:.1f} {}", size, units.at(unit));
}

std::string formatDuration(double seconds) {
    const int64_t whole = std::llround(seconds);
    if (whole < 60) return fmt::format("{} s", whole);
    if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
    return fmt::format("{} h {:02} min", whole / 3600, whole % 3600 / 60);
}

std::string joinTruncated(const std::vector<std::string>& items, std::string_view separator) {
    const size_t shown = std::min<size_t>(items.size(), 3);
    std::string text = fmt::format("{}", fmt::join(std::span(items).first(shown), separator));
    if (shown < items.size()) text += fmt::format(" and {} more", items.size() - shown);
    return text;
}

}  // namespace reelsmith
