#include "trainer/base/io/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <ctime>
#include <random>
#include <system_error>

#include "trainer/base/errors.h"
#include "trainer/base/io/read_observer.h"
#include "trainer/base/text/encoding.h"

namespace reelsmith {
namespace {

constexpr std::string_view partialPrefix = ".partial-";

[[noreturn]] void throwErrno(std::string_view action, const fs::path& path) {
    const int code = errno;
    throw std::system_error(code, std::generic_category(),
                            fmt::format("cannot {} {}", action, path.string()));
}

/// A temporary path beside `target`, removed on destruction unless it has been renamed.
struct TempPath {
    explicit TempPath(const fs::path& target)
        : path(target.parent_path() / (std::string(partialPrefix) + uniqueName())) {}
    TempPath(const TempPath&) = delete;
    TempPath& operator=(const TempPath&) = delete;
    ~TempPath() {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }

    fs::path path;
};

/// Requires the prefix and a uniqueName(), so that no user file is mistaken for a temporary one.
bool isPartial(std::string_view name) {
    return name.starts_with(partialPrefix) && name.size() == partialPrefix.size() + uniqueName().size() &&
           name.find_first_not_of("0123456789abcdef-", partialPrefix.size()) == std::string_view::npos;
}

/// The target of the rename, with a final symlink resolved so that the link survives. Parent folders are not
/// resolved, since one may be a File::ioPath().
fs::path renameTarget(const fs::path& path) {
    const fs::path whole = fs::absolute(path);
    const fs::path name = whole.filename();
    std::error_code absent;
    const bool isPlain = !name.empty() && name != "." && name != ".." && !fs::is_symlink(whole, absent);
    return isPlain ? whole : fs::weakly_canonical(whole);
}

std::string readBytes(const fs::path& path, size_t maxBytes) {
    const File file(path, O_RDONLY);
    std::string bytes;
    std::array<char, 16384> buffer{};
    while (bytes.size() <= maxBytes) {
        const ssize_t count = ::read(file.descriptor(), buffer.data(), buffer.size());
        if (count == 0) return bytes;
        if (count > 0) bytes.append(buffer.data(), count);
        if (count < 0 && errno != EINTR) throwErrno("read", path);
    }
    throw BadInput("it is larger than {} KiB", maxBytes / 1024);
}

/// In the folder that `variable` names, or else in ~/.KIND.
fs::path userFolder(const std::string& kind, const char* variable) {
    if (const auto folder = environmentVariable(variable)) return fs::path(*folder) / "reelsmith";
    const char* home = std::getenv("HOME");
    if (home == nullptr) throw BadInput("there is no {} folder: set HOME or {}", kind, variable);
    return fs::path(home) / ("." + kind) / "reelsmith";
}

}  // namespace

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) throwErrno("open", path_);
}

File::~File() {
    ::close(descriptor_);
}

int64_t File::readAt(int64_t offset, std::span<char> buffer) const {
    int64_t done = 0;
    while (done < std::ssize(buffer)) {
        const ssize_t count = ::pread(descriptor_, buffer.data() + done, buffer.size() - done, offset + done);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) return -1;
        if (count > 0) done += count;
    }
    return done;
}

void File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
        if (count >= 0) bytes.remove_prefix(count);
        if (count < 0 && errno != EINTR) throwErrno("write", path_);
    }
}

void File::append(std::string_view bytes) const {
    const off_t end = ::lseek(descriptor_, 0, SEEK_END);
    try {
        write(bytes);
    } catch (const std::system_error&) {
        if (::ftruncate(descriptor_, end) != 0) throwErrno("write", path_);
        throw;
    }
}

void File::sync() const {
    // EINVAL: this file system has nothing to sync, as with folders on some network disks.
    if (::fsync(descriptor_) != 0 && errno != EINVAL) throwErrno("write", path_);
}

std::string readText(const fs::path& file, size_t maxBytes, const std::string& encoding) {
    try {
        std::string text = decodeText(readBytes(file, maxBytes), encoding);
        ReadObserver::notify(file, text);
        return text;
    } catch (const std::system_error& error) {
        throw BadInput("cannot read {}: {}", file.string(), error.code().message());
    } catch (const UndecodableText& error) {
        throw UndecodableText("cannot read {}: {}; save it as UTF-8", file.string(), error.what());
    } catch (const BadInput& error) {
        throw BadInput("cannot read {}: {}", file.string(), error.what());
    }
}

void writeAtomically(const fs::path& file, std::string_view content, Durability durability) {
    const fs::path target = renameTarget(file);
    const TempPath partial(target);
    try {
        const File out(partial.path, O_WRONLY | O_CREAT | O_EXCL);
        out.write(content);
        if (durability == Durability::Synced) out.sync();
        if (fs::exists(target)) fs::permissions(partial.path, fs::status(target).permissions());
        fs::rename(partial.path, target);
    } catch (const std::system_error& error) {
        throw std::system_error(error.code(), "cannot write " + file.string());
    }
}

void writeNewFile(const fs::path& file, std::string_view text) {
    const File claimed(file, O_WRONLY | O_CREAT | O_EXCL);
    try {
        claimed.write(text);
    } catch (const std::system_error&) {
        fs::remove(file);
        throw;
    }
}

bool publishFolder(const fs::path& folder, const std::function<void(const fs::path&)>& fill,
                   Durability durability) {
    const fs::path whole = renameTarget(folder);
    const TempPath partial(whole.has_filename() ? whole : whole.parent_path());
    fs::create_directories(partial.path);
    fill(partial.path);
    if (durability == Durability::Synced) {
        for (const auto& entry : fs::recursive_directory_iterator(partial.path)) File(entry, O_RDONLY).sync();
        File(partial.path, O_RDONLY).sync();
    }
    if (::rename(partial.path.c_str(), whole.c_str()) != 0) {
        if (errno == ENOTEMPTY || errno == EEXIST) return false;
        throwErrno("create", folder);
    }
    if (durability == Durability::Synced) File(partial.path.parent_path(), O_RDONLY).sync();
    return true;
}

void removeFolder(const fs::path& folder) {
    const TempPath partial(folder);
    if (::rename(folder.c_str(), partial.path.c_str()) != 0 && errno != ENOENT) throwErrno("remove", folder);
}

void removePartialFiles(const fs::path& parent) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(parent, absent)) {
        if (isPartial(entry.path().filename().string())) fs::remove_all(entry);
    }
}

// Matches the message, since FFmpeg and the file streams report nothing else.
bool isDiskFull(const std::exception& error) {
    const std::string_view message = error.what();
    const auto names = [&](int code) {
        return message.find(std::generic_category().message(code)) != std::string_view::npos;
    };
    return names(ENOSPC) || names(EDQUOT);
}

std::string uniqueName() {
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    return fmt::format("{:019}-{:08x}", now.count(), std::random_device()());
}

fs::path timestampedPath(const fs::path& parent, std::string_view stem) {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    std::array<char, 32> stamp{};
    std::strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    const std::string name = fmt::format("{}-{}", stem, stamp.data());
    fs::path path = parent / name;
    std::error_code unreadable;
    for (int copy = 2; fs::exists(path, unreadable); ++copy) path = parent / fmt::format("{}-{}", name, copy);
    return path;
}

std::optional<std::string> environmentVariable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

fs::path cacheFolder() {
    return userFolder("cache", "XDG_CACHE_HOME");
}

fs::path configFolder() {
    return userFolder("config", "XDG_CONFIG_HOME");
}

std::string hostName() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return name.data();
}

}  // namespace reelsmith
