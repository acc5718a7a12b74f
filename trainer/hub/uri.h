#pragma once

#include <string>
#include <string_view>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// hf://owner/name[@revision][/path]
struct HubUri {
    static constexpr std::string_view scheme = "hf://";

    std::string repoId;    ///< "owner/name"
    std::string revision;  ///< a branch, a tag, "refs/pr/N" or a commit
    std::string path;      ///< a folder or a file; empty for the top

    /// Throws BadInput. A slash in the name of a branch is written %2F.
    static HubUri parse(const std::string& url);

    /// The URI of `other`, a path in the same repository and revision.
    std::string urlOf(const std::string& other) const;
    fs::path pathIn(const fs::path& snapshot) const { return path.empty() ? snapshot : snapshot / path; }
};

/// Whether `path` is relative and cannot escape the folder that it is appended to.
bool isSafeRelativePath(std::string_view path);

bool isHexadecimal(std::string_view text, size_t digits);
inline bool isCommit(std::string_view text) {
    return isHexadecimal(text, 40);
}

}  // namespace reelsmith
