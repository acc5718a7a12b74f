#include "trainer/dataset/lists/table_rows.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/scan/file_kind.h"

namespace reelsmith {
namespace {

constexpr size_t none = std::string::npos;

/// The first quote from `start` on that is not doubled.
size_t closingQuote(std::string_view row, size_t start) {
    size_t quote = row.find('"', start);
    while (quote != none && row.substr(quote).starts_with("\"\"")) quote = row.find('"', quote + 2);
    return quote;
}

bool hasPathCell(std::string_view line, char separator) {
    const Cells cells = split(line, separator);
    return cells.size() > 1 && std::ranges::any_of(cells, [](const std::string& cell) {
               return isMediaFileName(cell) && cell.find(' ') == none;
           });
}

[[noreturn]] void strayQuote(int64_t line) {
    throw BadInput(
        "line {} opens a quote that is not closed where its cell ends; write a quote inside a cell as \"\"",
        line);
}

}  // namespace

Cells parseCsvRow(std::string line, char separator, LineReader* more, ContinuationMask* continuations,
                  std::vector<size_t>* ends) {
    const int64_t firstLine = more == nullptr ? 0 : more->number();
    Cells cells;
    cells.reserve(8);
    bool afterPlain = false;
    for (size_t start = 0, end = 0; start <= line.size(); start = end + 1) {
        const bool spaced = start < line.size() && line[start] == ' ';
        start = std::min(line.find_first_not_of(' ', start), line.size());
        const bool quoted = start < line.size() && line[start] == '"';
        if (continuations != nullptr && cells.size() < continuations->size())
            continuations->set(cells.size(), spaced && !quoted && afterPlain);
        afterPlain = !spaced && !quoted;
        if (quoted) {
            size_t quote = closingQuote(line, start + 1);
            const bool runsOn = quote == none && more != nullptr;
            for (std::string next; quote == none && more != nullptr;) {
                if (line.size() > maxRowBytes || !more->next(next) ||
                    hasPathCell(std::string_view(next).substr(0, closingQuote(next, 0)), separator)) {
                    strayQuote(firstLine);
                }
                const size_t searched = line.size();
                quote = closingQuote(line.append("\n").append(next), searched);
            }
            end = quote == none ? none : std::min(line.find_first_not_of(' ', quote + 1), line.size());
            if (end != none && (end == line.size() || line[end] == separator)) {
                cells.push_back(trimmed(replaceAll(line.substr(start + 1, quote - start - 1), "\"\"", "\"")));
                if (ends != nullptr) ends->push_back(end);
                continue;
            }
            if (runsOn) strayQuote(firstLine);
            // Otherwise the quotes belong to the text, as in: "Jaws" on a poster
        }
        end = std::min(line.find(separator, start), line.size());
        cells.push_back(trimmed(std::string_view(line).substr(start, end - start)));
        if (ends != nullptr) ends->push_back(end);
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return cells;
}

bool looksLikeSwallowedRows(const std::string& cell, char separator) {
    for (size_t at = cell.find(separator, cell.find('\n')); at != none && at + 1 < cell.size();
         at = cell.find(separator, at + 1)) {
        if (cell[at + 1] != ' ' && cell[at + 1] != '\n') return true;
    }
    return false;
}

}  // namespace reelsmith
