#pragma once

#include <span>
#include <vector>

#include "trainer/base/errors.h"
#include "trainer/base/io/files.h"

namespace reelsmith {

/// A file has changed since it was read, and has to be read again.
class ChangedOnDisk : public BadInput {
public:
    explicit ChangedOnDisk(const std::string& file)
        : BadInput("{} has been changed by something else since it was read", file) {}
};

/// An exactly reversible change to one file. It holds only the bytes that differ.
struct FilePatch {
    struct Splice {
        size_t offset = 0;  ///< in the file as it was
        std::string removed;
        std::string inserted;

        bool operator==(const Splice&) const = default;
    };

    FilePatch() = default;
    /// `content` is the file's current content, or nothing to create it. `changes` ascend and do not overlap.
    FilePatch(std::string path, const std::optional<std::string_view>& content, std::vector<Splice> changes);

    FilePatch reversed() const;

    std::string file;
    std::vector<Splice> splices;
    std::optional<size_t> before;  ///< hashes of the content; none where there is no file
    std::optional<size_t> after;
};

/// All of a file that is small enough to edit, or nothing if there is none. Throws BadInput, naming it.
std::optional<std::string> readForEditing(const std::string& file);

/// May throw to refuse `tempFile`, a hidden file with the name's extension and the new content.
using TempFileCheck = std::function<void(const FilePatch& patch, const fs::path& tempFile)>;

/// Called with the fraction done, from 0 to 1.
using WriteProgress = std::function<void(double fraction)>;

/// Changes all the files or none: every new content is on the disk before the first file is replaced.
/// Links stay links, and permissions stay. Throws ChangedOnDisk, or BadInput with the cause.
void applyPatches(std::span<const FilePatch> patches, const TempFileCheck& check = {},
                  const WriteProgress& progress = {});

}  // namespace reelsmith
