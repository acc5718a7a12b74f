#include "trainer/dataset/sources/source_notices.h"

#include <fmt/ranges.h>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"

namespace reelsmith {

void SourceNotices::addUnused(const std::string& list, const SourceCells& cells) {
    for (std::string& column : cells.given()) unused_[list].insert(std::move(column));
}

void SourceNotices::addMisnamed(const std::string& list, const SourceCells& cells) {
    if (!cells.misnamedColumn.empty()) misnamed_[list] = cells.misnamedColumn;
}

void SourceNotices::addMask(const SourceOptions& source, const std::string& clip, const std::string& mask) {
    MaskFolder& folder = maskFolders_[source.masks];
    if (mask.empty()) {
        folder.lacking.emplace_back(fileNameOf(clip));
        return;
    }
    folder.isUsed = true;
    const std::string& first = clipsByMask_.try_emplace({&source, mask}, clip).first->second;
    if (parentPathOf(first) == parentPathOf(clip)) return;
    throw BadInput("{} could be the mask of {} or of {}; put the masks in subfolders, as the clips are", mask,
                   first, clip);
}

void SourceNotices::addTo(Scan& scan) const {
    for (const auto& [list, columns] : unused_) {
        scan.warnings.push_back(
            {list, fmt::format("rows that name one clip do not use {}; if they should, set "
                               "data.source_columns to all, and if not, to ignore",
                               fmt::join(columns, " or "))});
    }
    for (const auto& [list, column] : misnamed_) {
        scan.warnings.push_back(
            {list, fmt::format("the column {} is not used; a source's are resolutions, lengths, repeats, "
                               "masks, weight and regularisation",
                               column)});
    }
    for (const auto& [path, folder] : maskFolders_) {
        if (folder.lacking.empty()) continue;
        const std::string& first = folder.lacking.front();
        if (!folder.isUsed) {
            throw BadInput("no clip has a mask in {}; a mask takes its clip's name, as {}.png for {}", path,
                           withoutExtension(first), first);
        }
        scan.warnings.push_back({path, fmt::format("no mask for {}, which will train on the whole frame: {}",
                                                   pluralize(std::ssize(folder.lacking), "clip"),
                                                   joinTruncated(folder.lacking))});
    }
}

}  // namespace reelsmith
