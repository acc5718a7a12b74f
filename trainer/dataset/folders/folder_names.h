#pragma once

#include <functional>
#include <string>
#include <vector>

namespace reelsmith {

/// Visits what is in `folder`, apart from hidden names and what operating systems leave there. A link
/// counts as what it leads to. Throws BadInput.
void forEachName(const std::string& folder,
                 const std::function<void(std::string_view name, bool isFolder)>& visit);

struct FolderNames {
    explicit FolderNames(const std::string& folder);

    /// With numbers in order of value: 2.png before 10.png.
    std::vector<std::string> inOrder(bool (*chosen)(std::string_view name)) const;
    std::vector<std::string> pictures() const;

    std::vector<std::string> files;  ///< both in order of bytes
    std::vector<std::string> folders;
};

}  // namespace reelsmith
