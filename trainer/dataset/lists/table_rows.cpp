#include "trainer/dataset/lists/table_rows.h"

#include <csv.h>

#include <algorithm>
#include <optional>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"

namespace reelsmith {
namespace {

/// libcsv's strict parser, for one cell. Its lenient mode would read `"Jaws" on a poster` as an unclosed
/// quote, and swallow the rows that follow.
class CellParser {
public:
    explicit CellParser(char separator) {
        csv_init(&parser_, CSV_STRICT);
        csv_set_delim(&parser_, static_cast<unsigned char>(separator));
        csv_set_space_func(&parser_, [](unsigned char byte) { return byte == ' ' ? 1 : 0; });
    }
    CellParser(const CellParser&) = delete;
    CellParser& operator=(const CellParser&) = delete;
    ~CellParser() { csv_free(&parser_); }

    /// False for malformed quoting.
    bool feed(std::string_view bytes) {
        const auto onCell = [](void* text, size_t size, void* self) {
            static_cast<CellParser*>(self)->text_.emplace(static_cast<const char*>(text), size);
        };
        return csv_parse(&parser_, bytes.data(), bytes.size(), onCell, nullptr, this) == bytes.size();
    }

    /// Unescaped, once a separator or a line end has closed the cell.
    const std::optional<std::string>& text() const { return text_; }

private:
    csv_parser parser_{};
    std::optional<std::string> text_;
};

bool hasPathCell(std::string_view line, char separator) {
    const Cells cells = split(line, separator);
    return cells.size() > 1 && std::ranges::any_of(cells, [](const std::string& cell) {
               return isMediaFileName(cell) && cell.find(' ') == std::string::npos;
           });
}

[[noreturn]] void throwStrayQuote(int64_t line) {
    throw BadInput(
        "line {} opens a quote that is not closed where its cell ends; write a quote inside a cell as \"\"",
        line);
}

struct ParsedCell {
    std::string text;
    size_t end;  ///< the offset of the separator after it, or the size of the row
};

/// The quoted cell at `start`, for which lines of `more` are appended to `row` as needed. Nothing if the
/// quotes are part of the text.
std::optional<ParsedCell> parseQuotedCell(std::string& row, size_t start, char separator, LineReader* more,
                                          int64_t firstLine) {
    CellParser parser(separator);
    bool isMultiline = false;
    // libcsv reports no offsets, so it is fed up to one separator at a time.
    for (size_t from = start, end = 0;; from = end + 1) {
        end = std::min(row.find(separator, from), row.size());
        const bool endsLine = end == row.size();
        if (!parser.feed(std::string_view(row).substr(from, end + 1 - from)) ||
            (endsLine && !parser.feed("\n")))
            break;
        if (const auto& text = parser.text()) {
            const Cells lines = isMultiline ? split(*text, '\n') : Cells();
            for (size_t i = 1; i < lines.size(); ++i) {
                if (hasPathCell(lines[i], separator)) throwStrayQuote(firstLine);
            }
            return ParsedCell{trimmed(*text), end};
        }
        if (!endsLine) continue;
        if (more == nullptr) break;
        std::string next;
        if (row.size() > maxRowBytes || !more->next(next)) throwStrayQuote(firstLine);
        row.append("\n").append(next);
        isMultiline = true;
    }
    if (isMultiline) throwStrayQuote(firstLine);
    return std::nullopt;
}

ParsedCell parseUnquotedCell(std::string_view row, size_t start, char separator) {
    const size_t end = std::min(row.find(separator, start), row.size());
    return {trimmed(row.substr(start, end - start)), end};
}

}  // namespace

Cells parseCsvRow(std::string line, char separator, LineReader* more, ContinuationMask* continuations,
                  std::vector<size_t>* ends) {
    const int64_t firstLine = more == nullptr ? 0 : more->number();
    Cells cells;
    cells.reserve(8);
    bool afterPlain = false;
    for (size_t start = 0; start <= line.size();) {
        const bool spaced = start < line.size() && line[start] == ' ';
        start = std::min(line.find_first_not_of(' ', start), line.size());
        const bool quoted = start < line.size() && line[start] == '"';
        if (continuations != nullptr && cells.size() < continuations->size())
            continuations->set(cells.size(), spaced && !quoted && afterPlain);
        afterPlain = !spaced && !quoted;

        auto cell = quoted ? parseQuotedCell(line, start, separator, more, firstLine) : std::nullopt;
        if (!cell) cell = parseUnquotedCell(line, start, separator);
        cells.push_back(std::move(cell->text));
        if (ends != nullptr) ends->push_back(cell->end);
        start = cell->end + 1;
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return cells;
}

bool looksLikeSwallowedRows(const std::string& cell, char separator) {
    for (size_t at = cell.find(separator, cell.find('\n')); at != std::string::npos && at + 1 < cell.size();
         at = cell.find(separator, at + 1)) {
        if (cell[at + 1] != ' ' && cell[at + 1] != '\n') return true;
    }
    return false;
}

}  // namespace reelsmith
