#pragma once

#include "trainer/dataset/captions/file_patch.h"
#include "trainer/dataset/scan/scan.h"

namespace reelsmith {

/// New captions for some rows of a list.
class ListEdit {
public:
    struct Change {
        std::optional<std::string> from;  ///< the caption that the row is expected to have
        std::string to;                   ///< tidy
    };
    using Changes = std::map<int64_t, Change>;  ///< by row

    /// Reads the list, which must outlive this, and writes nothing. Throws BadInput.
    ListEdit(const ClipOrigin& list, const Changes& changes);

    const FilePatch& patch() const { return patch_; }
    /// Throws BadInput unless training would read `draft` as it reads the list, apart from the new captions.
    void expectOnlyCaptionsDiffer(const fs::path& draft) const;

private:
    const ClipOrigin* list_;
    std::vector<size_t> expected_;  // a hash of each row
    FilePatch patch_;
};

/// The caption in each row of a list. Throws BadInput.
std::vector<std::optional<std::string>> captionsInRows(const ClipOrigin& list);

}  // namespace reelsmith
