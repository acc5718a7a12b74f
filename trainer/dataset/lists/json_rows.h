#pragma once

#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/lists/list_columns.h"

namespace reelsmith {

/// Which field of the valid JSON `object` in a caption file holds the caption, or -1. Fewer names count than
/// in a list, since the `name` and `description` that downloaders and photo libraries write beside a clip are
/// no captions.
int jsonCaptionField(std::string_view object, const ScanOptions& options);

/// False if a JSON file has no caption, whether or not it is valid and whatever its encoding.
bool mayHoldJsonCaption(std::string_view bytes, const ScanOptions& options);

/// The caption in a JSON caption file, if it has one. Throws BadInput.
std::optional<Caption> readJsonCaption(const std::string& text, const ScanOptions& options);

/// Reads JSON as the rows of a table: objects, one to a line or in one array, or one object with paths for
/// keys.
class JsonRows {
public:
    JsonRows(ScanOptions options, ListEntrySink sink)
        : options_(std::move(options)), sink_(std::move(sink)) {}

    void readLine(const std::string& line, int64_t number);
    /// Throws BadInput.
    void readArray(std::string_view text);
    /// Each value is a caption, an array of them, or a record. Throws BadInput.
    void readObject(std::string_view text);

    /// The columns of the first record with a path and a caption, or else of the closest match.
    const std::optional<ListColumns>& columns() const { return typical_; }

private:
    ListEntry read(Cells names, Cells cells);

    ScanOptions options_;
    ListEntrySink sink_;
    std::optional<ListColumns> current_;
    std::optional<ListColumns> typical_;
};

}  // namespace reelsmith
