#include "trainer/dataset/captions/json_edit.h"

#include "trainer/base/json.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/lists/json_spans.h"

namespace reelsmith {
namespace {

/// What a second member of an object or array would have before it, if it is spaced as the first is.
std::string gapAfterComma(std::string_view whole, std::string_view firstMember, bool isSpaced) {
    const std::string_view indent(whole.begin() + whole.find_first_of("[{") + 1, firstMember.begin());
    return std::string(indent.empty() && isSpaced ? " " : indent);
}

}  // namespace

JsonEdit::JsonEdit(TextEditor& editor)
    : editor_(&editor),
      escapes_(isAscii(editor.text()) && editor.text().find("\\u") != std::string_view::npos) {}

std::string JsonEdit::literal(const std::string& text) const {
    return Json(text).dump(-1, ' ', escapes_ || !editor_->canEncode(text));
}

void JsonEdit::setValue(std::string_view value, const std::string& caption) {
    if (!value.starts_with('[')) return editor_->replace(value, literal(caption));
    const std::vector<std::string_view> items = jsonParts(value);
    if (items.size() == 1 && (items[0].starts_with('[') || items[0].find("\\n") != std::string_view::npos))
        return setValue(items[0], caption);
    const std::string_view old =
        items.empty() ? value.substr(1, 0) : std::string_view(items.front().begin(), items.back().end());
    const std::string separator = items.size() > 1 ? std::string(items[0].end(), items[1].begin())
                                                   : "," + gapAfterComma(value, old, true);
    std::string written;
    for (const std::string& line : alternativesOf(caption, true))
        written += (written.empty() ? "" : separator) + literal(line);
    editor_->replace(old, written);
}

void JsonEdit::setField(std::string_view object, int field, const std::string& name,
                        const std::string& caption) {
    const std::vector<std::string_view> parts = jsonParts(object);
    if (field >= 0) return setValue(parts.at(2 * static_cast<size_t>(field) + 1), caption);
    if (parts.empty())
        return editor_->replace(object.substr(object.find('{') + 1, 0),
                                literal(name) + ": " + literal(caption));
    const std::string_view colon(parts[0].end(), parts.at(1).begin());
    editor_->replace(parts.back().substr(parts.back().size()),
                     fmt::format(",{}{}{}{}", gapAfterComma(object, parts[0], colon.ends_with(' ')),
                                 literal(name), colon, literal(caption)));
}

}  // namespace reelsmith
