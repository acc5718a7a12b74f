#pragma once

#include "trainer/dataset/captions/text_editor.h"

namespace reelsmith {

/// Writes captions into JSON, in the file's own style. Each view is into the editor's text, after those given
/// before. Throws BadInput.
class JsonEdit {
public:
    explicit JsonEdit(TextEditor& editor);

    /// Replaces a text, a null or an array. An array gets an item for each line, unless it is one text of
    /// several lines.
    void setValue(std::string_view value, const std::string& caption);
    /// Sets the field with the index `field`, or adds one called `name` if that is -1.
    void setField(std::string_view object, int field, const std::string& name, const std::string& caption);

private:
    std::string literal(const std::string& text) const;

    TextEditor* editor_;
    bool escapes_;  // the file writes what is not ASCII as \uXXXX
};

}  // namespace reelsmith
