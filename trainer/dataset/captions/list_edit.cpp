#include "trainer/dataset/captions/list_edit.h"

#include "trainer/base/text/encoding.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/captions/json_edit.h"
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

/// Blank lines do not count, since an array of alternatives drops them.
size_t hashOf(const ListEntry& row) {
    std::string caption = row.caption.value_or("");
    while (caption.find("\n\n") != nowhere) caption = replaceAll(std::move(caption), "\n\n", "\n");
    return std::hash<std::string>()(fmt::format("{}\n{}\n{} {} {} {}\n{}\n{}", row.path, row.page,
                                                row.firstFrame, row.endFrame.value_or(-1), row.repeats,
                                                row.error.empty(), row.root, caption));
}

void readAgain(const fs::path& file, const ClipOrigin& list, const ListEntrySink& sink) {
    ListLayout layout = list.layout;
    readClipList(file, list.options, sink, &layout);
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
    editor.replace(cell, lead + text);
}

void setLine(TextEditor& editor, std::string_view line, const ClipOrigin& list, const std::string& caption) {
    if (caption.find('\n') != nowhere)
        throw BadInput("{} has one line for each caption, so a caption cannot have several", list.list);
    // A blank line at the very end only counts with its line end.
    const bool needsEnd =
        caption.empty() && std::to_address(line.end()) == std::to_address(editor.text().end());
    needsEnd ? editor.replace(line, editor.lineEnd(line)) : editor.replace(trimmedView(line), caption);
}

void setRecord(JsonEdit& json, std::string_view record, const ClipOrigin& list, const std::string& caption) {
    if (!trimmedView(record).starts_with('{')) return json.setValue(record, caption);
    json.setField(record, ListColumns(jsonKeys(record), list.options).captionColumn(),
                  list.layout.captionName, caption);
}

/// Where each row is written, in a list that is one JSON value.
std::vector<std::string_view> recordsOf(std::string_view text, Form form) {
    if (form != Form::JsonArray && form != Form::JsonObject) return {};
    std::vector<std::string_view> parts = jsonParts(jsonBody(text));
    if (form == Form::JsonArray) return parts;
    std::vector<std::string_view> values(parts.size() / 2);
    for (size_t i = 0; i < values.size(); ++i) values[i] = parts[2 * i + 1];
    return values;
}

}  // namespace

ListEdit::ListEdit(const ClipOrigin& list, const Changes& changes) : list_(&list) {
    TextEditor editor(list.list, list.options.encoding);
    LineFinder finder(editor.text());
    const Form form = list.layout.form;
    const auto records = recordsOf(editor.text(), form);
    // Edits are applied after reading, so that their errors are not reported as read errors.
    std::vector<std::pair<std::string_view, const std::string*>> rows;
    readAgain(list.list, list, [&](ListEntry row) {
        const size_t number = expected_.size();
        const auto change = changes.find(static_cast<int64_t>(number));
        if (change != changes.end() && captionOf(row) == change->second.from && row.error.empty()) {
            row.caption = change->second.to;
            const int64_t line = form == Form::Paired ? row.captionLine : row.line;
            if (line > 0) {
                rows.emplace_back(finder.lines(line, std::max(line, row.lastLine)), &change->second.to);
            } else if (number < records.size()) {
                rows.emplace_back(records[number], &change->second.to);
            }
        }
        expected_.push_back(hashOf(row));
    });
    if (rows.size() != changes.size()) throw ChangedOnDisk(list.list);
    JsonEdit json(editor);
    for (const auto& [row, caption] : rows) {
        if (form == Form::Table) {
            setCell(editor, row, list.layout, *caption);
        } else if (form == Form::Paired) {
            setLine(editor, row, list, *caption);
        } else {
            setRecord(json, row, list, *caption);
        }
    }
    patch_ = std::move(editor).patch();
}

void ListEdit::expectOnlyCaptionsDiffer(const fs::path& draft) const {
    std::vector<size_t> found;
    try {
        readAgain(draft, *list_, [&](const ListEntry& row) { found.push_back(hashOf(row)); });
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
    readAgain(list.list, list, [&](const ListEntry& row) { captions.push_back(captionOf(row)); });
    return captions;
}

}  // namespace reelsmith
