#pragma once

// Names that differ only as file systems and editors make them differ: in case, in Unicode normalization, in
// the kind of space, or in spaces at their ends.

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace reelsmith {

/// Equal for such names.
std::string foldedName(std::string_view name);

/// The folded name without any of its extensions of clips and of text: "Dog .MP4.txt" gives "dog".
std::string foldedStem(std::string_view name);

/// Names, by their folded stems.
class LooseNames {
public:
    LooseNames() = default;
    explicit LooseNames(std::vector<std::string> names);

    /// Those with the folded stem of `name`, in order.
    std::vector<std::string> like(std::string_view name) const;

private:
    std::vector<std::pair<size_t, std::string>> byStem_;  // ascending
};

/// Makes a `Listing` from a folder's path, once for each folder. Safe to use from several threads.
template <typename Listing>
class FolderCache {
public:
    std::shared_ptr<const Listing> get(const std::string& folder) {
        const std::scoped_lock lock(mutex_);
        if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
        auto listing = std::make_shared<const Listing>(folder);
        if (folders_.size() == maxFolders) folders_.clear();
        return folders_[folder] = std::move(listing);
    }

private:
    static constexpr size_t maxFolders = 1U << 17U;

    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<const Listing>> folders_;
};

/// Finds files whose paths a list spells loosely, or without their extensions. Safe to use from several
/// threads.
class LoosePaths {
public:
    /// The one file or folder that an absolute path that does not exist can mean, or an empty string.
    std::string find(const std::string& path);
    /// The clips and folders in `folder` with the folded stem of `name`.
    std::vector<std::string> like(const std::string& folder, std::string_view name) {
        return listings_.get(folder)->names.like(name);
    }

private:
    struct Listing {
        explicit Listing(const std::string& folder);
        bool exists = false;
        LooseNames names;
    };

    FolderCache<Listing> listings_;
};

}  // namespace reelsmith
