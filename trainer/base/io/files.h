#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace reelsmith {

namespace fs = std::filesystem;

/// An open file descriptor. Failures throw std::system_error, naming the file.
class File {
public:
    File(fs::path path, int flags);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    int descriptor() const { return descriptor_; }
    /// /proc/self/fd/N, which stays valid if the file or folder is renamed or deleted.
    fs::path ioPath() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
    /// Returns how many bytes it read, which is fewer only at the end, or -1 with errno set.
    int64_t readAt(int64_t offset, std::span<char> buffer) const;
    void write(std::string_view bytes) const;
    /// Appends all of `bytes` or, if it throws, none.
    void append(std::string_view bytes) const;
    /// fsync.
    void sync() const;

private:
    fs::path path_;
    int descriptor_;
};

inline constexpr size_t maxTextFileBytes = size_t{64} << 20U;

/// Reads a user's text file as decodeText() does. Throws BadInput, naming the file.
std::string readText(const fs::path& file, size_t maxBytes = maxTextFileBytes,
                     const std::string& encoding = {});

enum class Durability : uint8_t { Synced, Cached };

/// Readers see the old content or the new, never a part. An existing file keeps its permissions.
void writeAtomically(const fs::path& file, std::string_view content, Durability = Durability::Synced);

/// Calls `fill` on a temporary folder and renames that to `folder`. Returns false, changing nothing, if
/// `folder` is not empty.
bool publishFolder(const fs::path& folder, const std::function<void(const fs::path&)>& fill,
                   Durability = Durability::Synced);

/// Removes `folder` atomically, if it exists, so that a crash cannot leave half of it.
void removeFolder(const fs::path& folder);

/// Removes the temporary files that interrupted calls of the three functions above left in `parent`.
void removePartialFiles(const fs::path& parent);

/// Throws std::system_error, as it does if `file` exists.
void writeNewFile(const fs::path& file, std::string_view text);

/// Whether `error` is ENOSPC or EDQUOT.
bool isDiskFull(const std::exception& error);

/// A name that is unique across hosts. Names from one host sort by time.
std::string uniqueName();

/// `parent/stem-20260102-150405`, or that with a number added. Does not exist, and is not created.
fs::path timestampedPath(const fs::path& parent, std::string_view stem);

/// Nothing for a variable that is unset or empty.
std::optional<std::string> environmentVariable(const char* name);

/// Reelsmith's folders in the user's cache and among the user's settings.
fs::path cacheFolder();
fs::path configFolder();

std::string hostName();

}  // namespace reelsmith
