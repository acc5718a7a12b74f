#include "trainer/dataset/lists/bare_rows.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/list_columns.h"

namespace reelsmith {
namespace {

constexpr size_t maxNumericFields = 4;  // label, start, end and frame count

bool isNumber(const std::string& cell) {
    return parseInteger(cell).has_value();
}

/// How many cells the path takes up: to the first with a known extension, or else all but final numbers.
size_t pathLength(const Cells& cells) {
    const auto named = std::ranges::find_if(cells, isMediaFileName);
    if (named != cells.end()) return named - cells.begin() + 1;
    size_t length = cells.size();
    while (length > 1 && cells.size() - length < maxNumericFields && isNumber(cells[length - 1])) --length;
    return length;
}

}  // namespace

std::string unquoteSingleCell(std::string line) {
    if (!line.starts_with('"') && !line.ends_with(',') && !line.ends_with(';')) return line;
    const Cells cells = parseCsvRow(line, line.ends_with(';') ? ';' : ',');
    const Cells words = cells.size() == 1 ? parseCsvRow(cells[0], ' ') : Cells();
    return words.size() > 1 && isNumber(words.back()) ? cells[0] : line;
}

std::optional<char> headerlessSeparator(const std::string& line) {
    for (const char separator : {'\t', ',', ';', '|'}) {
        const Cells cells = parseCsvRow(line, separator);
        if (cells.size() > 1 && isMediaFileName(cells[0])) return separator;
    }
    for (const char separator : {'\t', ',', ';', ' '}) {
        const Cells cells = parseCsvRow(separator == ' ' ? unquoteSingleCell(line) : line, separator);
        if (cells.size() > 1 && pathLength(cells) < cells.size() && isNumber(cells.back())) return separator;
    }
    const Cells alone = parseCsvRow(line, ',');
    return alone.size() == 1 && isMediaFileName(alone[0]) ? std::optional(',') : std::nullopt;
}

ListEntry readHeaderlessRow(const Cells& cells, char separator, bool captioned) {
    const bool spaced = separator == ' ';
    const bool namedFirst =
        !spaced && (cells.size() == 2 || isMediaFileName(cells[0])) && !isMediaFileName(cells.back());
    std::span path = std::span(cells).first(namedFirst ? 1 : pathLength(cells));
    const std::span rest = std::span(cells).subspan(path.size());
    const bool numeric = std::ranges::all_of(rest, isNumber);
    const bool hasSource = numeric && rest.size() == 4 && path.size() > 1;
    if (hasSource) path = path.subspan(1);

    ListEntry entry{.path = fmt::format("{}", fmt::join(path, std::string_view(&separator, 1)))};
    const bool wholeClip =
        numeric && (rest.size() < 2 || (rest.size() == 2 && rest[0] == "0" && rest[1] == "-1"));
    if (hasSource || (numeric && rest.size() == 3)) {
        setFrameRange(entry, rest[1], rest[2]);
    } else if (captioned && rest.size() == 1) {
        entry.caption = rest[0];
    } else if (!numeric && rest.size() == 1) {
        entry.error = fmt::format("its label is \"{}\", not a whole number; captions need a header", rest[0]);
    } else if (!wholeClip) {
        entry.error =
            "the row is none of \"path,label\", \"path,caption\", \"path label start end\" and \"source path "
            "label "
            "start end frame_count\"; add a header that names the columns, and quote text that has commas";
    }
    if (entry.path.empty()) entry.error = "the row has no path";
    return entry;
}

bool isImageGroupRow(const Cells& cells) {
    const auto isPicture = [](const std::string& cell) { return fileKindOf(cell) == FileKind::Picture; };
    return cells.size() > 2 && !isMediaFileName(cells[0]) && isPicture(cells[1]) && isPicture(cells[2]);
}

ListEntry readImageGroupRow(const Cells& cells) {
    ListEntry entry{.path = cells[0], .album = {cells.begin() + 1, cells.end()}};
    if (cells.size() < 3) entry.error = "the row is not a folder and at least two of its pictures";
    return entry;
}

}  // namespace reelsmith
