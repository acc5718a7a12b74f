#include "trainer/base/io/staging_folder.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace reelsmith {
namespace {

constexpr std::string_view stagingPrefix = ".reelsmith-unfinished-";
constexpr const char* lockName = "lock";

/// A folder with only its lock file may be new, and about to be locked.
bool hasContent(const fs::path& folder) {
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
        if (entry.path().filename() != lockName) return true;
    }
    return false;
}

}  // namespace

StagingFolder::Remover::Remover(const fs::path& folder) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);  // out of reach of signals to our group
    // A scheduler signals every process of a job.
    std::array<std::string, 4> words{
        "sh", "-c", R"(trap '' HUP INT TERM USR1; read -r _; command -p rm -rf -- "$0")", folder.string()};
    std::array<char*, 5> pointers{words[0].data(), words[1].data(), words[2].data(), words[3].data()};
    const int code =
        posix_spawn(&process_, "/bin/sh", &streams, &attributes, pointers.data(), &pointers.back());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
    ::close(ends[0]);
    pipe_ = ends[1];
    if (code == 0) return;
    ::close(pipe_);
    throw std::system_error(code, std::generic_category(), "cannot start /bin/sh");
}

StagingFolder::Remover::~Remover() {
    ::close(pipe_);
    while (::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

StagingFolder::StagingFolder(const fs::path& parent)
    : path_(fs::absolute(parent) / (std::string(stagingPrefix) + uniqueName())), remover_(path_) {
    std::error_code ignored;  // another user's may be neither readable nor ours to remove
    for (const auto& entry : fs::directory_iterator(parent, ignored)) {
        const bool isStaging = entry.path().filename().native().starts_with(stagingPrefix);
        if (!isStaging || !hasContent(entry) || !isAbandoned(entry)) continue;
        fs::remove(entry.path() / lockName, ignored);  // first, for isIntact() where locks do not span hosts
        fs::remove_all(entry, ignored);
    }
    fs::create_directories(path_);
    // On a disk without locks this fails, and so does isAbandoned()'s.
    ::flock(lock_.emplace(path_ / lockName, O_RDWR | O_CREAT).descriptor(), LOCK_EX);
}

bool StagingFolder::isIntact() const {
    return fs::exists(path_ / lockName);
}

bool StagingFolder::isAbandoned(const fs::path& folder) {
    if (!folder.filename().native().starts_with(stagingPrefix)) return false;
    try {
        return ::flock(File(folder / lockName, O_RDONLY).descriptor(), LOCK_SH | LOCK_NB) == 0;
    } catch (const std::system_error& error) {
        return error.code() == std::errc::no_such_file_or_directory;
    }
}

}  // namespace reelsmith
