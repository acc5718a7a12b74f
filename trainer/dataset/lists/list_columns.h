#pragma once

#include <array>

#include "trainer/dataset/lists/list_entry.h"
#include "trainer/dataset/lists/table_rows.h"

namespace reelsmith {

/// Takes "12", "12.0" and "1.2E+01", but not "1.000" or "1,000", which differ between countries.
std::optional<int> parseInteger(std::string_view text);

/// Sets the range from a first frame and one past the last, which may be -1 for the end, or else an error.
void setFrameRange(ListEntry& entry, std::string_view start, std::string_view end);

/// Without case, spaces and punctuation.
std::string normalizedColumnName(std::string_view name);

/// The role of each column of a table, or key of a JSON record. Case, spaces and punctuation are ignored.
class ListColumns {
public:
    ListColumns(Cells names, const ScanOptions& options);

    const Cells& names() const { return names_; }
    bool hasPath() const { return columns_[Path] >= 0; }
    bool hasCaption() const { return columns_[Caption] >= 0; }
    int captionColumn() const { return columns_[Caption]; }
    int recognised() const;
    /// Throws BadInput if two columns have the name of one that is used.
    void expectDistinct() const;
    /// Warnings about ambiguous choices of columns.
    std::vector<std::string> warnings() const;

    ListEntry read(Cells cells, ContinuationMask continuations = {}) const;

private:
    enum Role : uint8_t {
        Path,
        Caption,
        Start,
        End,
        Repeats,
        Page,
        Root,
        PathColumn,
        CaptionColumn,
        Pictures,
        Resolutions,  // from here on, those of SourceCells
        Lengths,
        Masks,
        Weight,
        Regularisation,
        Misnamed,
        RoleCount
    };

    Cells names_;
    Cells normalizedNames_;
    std::array<int, RoleCount> columns_{};  // -1 if there is none
    std::array<int, RoleCount> secondChoices_{};
};

}  // namespace reelsmith
