#include "trainer/dataset/captions/list_edit.h"

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/captions/text_editor.h"
#include "trainer/dataset/lists/clip_list.h"
#include "trainer/dataset/lists/json_spans.h"
#include "trainer/dataset/lists/list_columns.h"

namespace reelsmith {
namespace {

using Form = ListLayout::Form;
constexpr size_t nowhere = std::string_view::npos;

std::optional<std::string> captionOf(const ListEntry& row) {
    if (!row.caption || row.caption->size() > maxCaptionBytes) return std::nullopt;
    return normalizeCaption(*row.caption);
}

size_t hashOf(const ListEntry& row) {
    return std::hash<std::string>()(fmt::format("{}\n{}\n{} {} {} {}\n{}\n{}", row.path, row.page,
                                                row.firstFrame, row.endFrame.value_or(-1), row.repeats,
                                                row.error.empty(), row.root, row.caption.value_or("")));
}

/// Finds lines by the numbers that LineReader gives them, in ascending order.
class LineFinder {
public:
    explicit LineFinder(std::string_view text) : text_(text) {}

    std::string_view lines(int64_t first, int64_t last) {
        goTo(first);
        const size_t start = position_;
        goTo(last);
        return withoutByteOrderMark(text_.substr(start, end() - start));
    }

private:
    size_t end() const { return std::min(text_.find_first_of("\r\n", position_), text_.size()); }

    void goTo(int64_t line) {
        for (; number_ < line; ++number_) {
            const size_t at = end();
            position_ = std::min(at + (text_.substr(at).starts_with("\r\n") ? 2 : 1), text_.size());
        }
    }

    std::string_view text_;
    size_t position_ = 0;
    int64_t number_ = 1;
};

void setCell(TextEditor& editor, std::string_view row, const ListLayout& layout, const std::string& caption) {
    std::vector<size_t> ends;
    parseCsvRow(std::string(row), layout.separator, nullptr, nullptr, &ends);
    const auto column = static_cast<size_t>(layout.captionColumn);
    std::string lead;
    std::string_view cell = row.substr(row.size());
    if (column < ends.size()) {
        const size_t start = column == 0 ? 0 : ends[column - 1] + 1;
        cell = trimmedView(row.substr(start, ends[column] - start));
    } else {
        lead.assign(column + 1 - ends.size(), layout.separator);
    }
    // Spreadsheets end rows with CR LF, and lines within a cell with LF.
    std::string text = replaceAll(caption, "\n", editor.lineEnd(cell));
    const bool wasQuoted = cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"');
    const bool padded = column + 1 < ends.size() && row.substr(ends[column] + 1).starts_with(' ');
    if (wasQuoted || caption.find_first_of(std::string{'"', '\n', layout.separator}) != nowhere ||
        (padded && cell.empty()) || caption.starts_with("```") || caption.starts_with("sep=")) {
        text = '"' + replaceAll(text, "\"", "\"\"") + '"';
    }
    editor.replace(cell, lead + text, row);
}

/// `escapes`: the file writes what is not ASCII as \uXXXX.
void setField(TextEditor& editor, std::string_view record, const ClipOrigin& list, const std::string& caption,
              bool escapes) {
    const auto literal = [&](const std::string& text) {
        return Json(text).dump(-1, ' ', escapes || !editor.canEncode(text));
    };
    const std::vector<std::string_view> parts = jsonParts(record);
    if (parts.empty() || parts.size() % 2 != 0) throw ChangedOnDisk(list.list);
    Cells names(parts.size() / 2);
    for (size_t i = 0; i < names.size(); ++i)
        names[i] = parseJson(decodeText(parts[2 * i])).get<std::string>();
    if (const int column = ListColumns(names, list.options).captionColumn(); column >= 0) {
        std::string_view value = parts[2 * static_cast<size_t>(column) + 1];
        while (value.starts_with('[') && jsonParts(value).size() == 1) value = jsonParts(value).front();
        return editor.replace(value, literal(caption), record);
    }
    // A new last field, spaced as the first one is.
    const std::string_view colon(parts[0].end(), parts[1].begin());
    std::string_view indent(record.begin() + record.find('{') + 1, parts[0].begin());
    if (indent.empty() && colon.ends_with(' ')) indent = " ";
    editor.replace(
        parts.back().substr(parts.back().size()),
        fmt::format(",{}{}{}{}", indent, literal(list.layout.captionName), colon, literal(caption)), record);
}

}  // namespace

ListEdit::ListEdit(const ClipOrigin& list, const Changes& changes) : options_(list.options) {
    TextEditor editor(list.list);
    LineFinder finder(editor.text());
    const Form form = list.layout.form;
    const auto records = form == Form::JsonArray ? jsonParts(editor.text()) : std::vector<std::string_view>();
    const bool escapes =
        form != Form::Table && isAscii(editor.text()) && editor.text().find("\\u") != nowhere;
    // Edits are applied after reading, so that their errors are not reported as read errors.
    std::vector<std::pair<std::string_view, const std::string*>> rows;
    readClipList(list.list, options_, [&](ListEntry row) {
        const size_t number = expected_.size();
        const auto change = changes.find(static_cast<int64_t>(number));
        if (change != changes.end() && captionOf(row) == change->second.from && row.error.empty()) {
            row.caption = change->second.to;
            if (form != Form::JsonArray) {
                rows.emplace_back(finder.lines(row.line, std::max(row.line, row.lastLine)),
                                  &change->second.to);
            } else if (number < records.size()) {
                rows.emplace_back(records[number], &change->second.to);
            }
        }
        expected_.push_back(hashOf(row));
    });
    if (rows.size() != changes.size()) throw ChangedOnDisk(list.list);
    for (const auto& [row, caption] : rows) {
        form == Form::Table ? setCell(editor, row, list.layout, *caption)
                            : setField(editor, row, list, *caption, escapes);
    }
    patch_ = std::move(editor).patch();
}

void ListEdit::expectOnlyCaptionsDiffer(const fs::path& draft) const {
    std::vector<size_t> found;
    try {
        readClipList(draft, options_, [&](const ListEntry& row) { found.push_back(hashOf(row)); });
    } catch (const BadInput&) {
        found.clear();
    }
    if (found != expected_) {
        throw BadInput(
            "with this caption, {} would no longer be read in the same way; word it differently, "
            "or give the list a header if it has none",
            patch_.file);
    }
}

std::vector<std::optional<std::string>> captionsInRows(const ClipOrigin& list) {
    std::vector<std::optional<std::string>> captions;
    readClipList(list.list, list.options, [&](const ListEntry& row) { captions.push_back(captionOf(row)); });
    return captions;
}

}  // namespace reelsmith
