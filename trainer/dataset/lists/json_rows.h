#pragma once

#include "trainer/dataset/lists/list_columns.h"

namespace reelsmith {

/// Reads JSON objects, one to a line or in one array, as the rows of a table.
class JsonRows {
public:
    JsonRows(ScanOptions options, ListEntrySink sink)
        : options_(std::move(options)), sink_(std::move(sink)) {}

    void readLine(const std::string& line, int64_t number);
    /// Throws BadInput.
    void readArray(const std::string& text);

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
