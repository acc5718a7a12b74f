#include "trainer/dataset/captions/conversion.h"

#include "trainer/base/text/encoding.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"

namespace reelsmith {
namespace {

/// From shortly before the first letter that is not ASCII, if a line has much before it.
std::string_view nearFirstChange(std::string_view line) {
    constexpr size_t lead = 60;
    const auto first = static_cast<size_t>(
        std::ranges::find_if(line, [](char byte) { return !isAscii({&byte, 1}); }) - line.begin());
    return first == line.size() || first < lead ? line : line.substr(first - lead / 2);
}

std::string previewOf(std::string_view text) {
    constexpr size_t enoughBytes = 400;
    const bool showsAll = isAscii(text);
    std::string preview;
    while (!text.empty() && preview.size() < enoughBytes) {
        const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        if (line.empty() || (!showsAll && isAscii(line))) continue;
        preview.append(preview.empty() ? "" : "  ¶  ").append(nearFirstChange(line));
    }
    return preview;
}

}  // namespace

Conversion planConversion(const std::string& file, const std::string& encoding) {
    try {
        const auto bytes = readForEditing(file);
        if (!bytes) throw BadInput("it no longer exists");
        std::string text = decodeText(*bytes, encoding);
        std::string preview = previewOf(text);
        return {file, FilePatch(file, bytes, {{0, *bytes, std::move(text)}}), std::move(preview)};
    } catch (const BadInput& error) {
        return {file, std::nullopt, error.what()};
    }
}

}  // namespace reelsmith
