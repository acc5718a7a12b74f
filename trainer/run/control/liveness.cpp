#include "trainer/run/control/liveness.h"

#include <fcntl.h>

#include <system_error>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

using Flock = struct flock;

/// False also when the file system cannot tell.
bool isKnownUnlocked(const RunFolder& folder) {
    try {
        const File file(folder.lock(), O_RDONLY);
        Flock probe{.l_type = F_WRLCK, .l_whence = SEEK_SET};
        return ::fcntl(file.descriptor(), F_OFD_GETLK, &probe) == 0 && probe.l_type == F_UNLCK;
    } catch (const std::system_error& error) {
        return error.code() == std::errc::no_such_file_or_directory;
    }
}

}  // namespace

bool Liveness::observe(const RunStatus& status) {
    if (!status.isActive()) return false;
    const auto now = std::chrono::steady_clock::now();
    if (status.heartbeat != heartbeat_) {
        heartbeat_ = status.heartbeat;
        lastBeat_ = now;
    }
    if (status.host == hostName() && isKnownUnlocked(folder_)) return false;
    return now - lastBeat_ < timeout_;
}

RunLock::RunLock(const RunFolder& folder, std::chrono::milliseconds timeout)
    : folder_(folder), file_(folder.lock(), O_RDWR | O_CREAT) {
    const auto refuse = [&] { throw BadInput("another engine is training in {}", folder.root().string()); };
    Flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const bool locked = ::fcntl(file_.descriptor(), F_OFD_SETLK, &whole) == 0;
    if (!locked && (errno == EAGAIN || errno == EACCES)) refuse();

    const auto first = readStatus(folder);
    if (!first || !first->isActive() || (locked && first->host == hostName())) return;
    for (std::chrono::milliseconds waited{}; waited < timeout; waited += StatusPublisher::interval) {
        std::this_thread::sleep_for(StatusPublisher::interval);
        if (readStatus(folder).value_or(*first).heartbeat != first->heartbeat) refuse();
    }
}

std::string RunLock::lostReason() const {
    std::error_code error;
    const auto isGone = [&](const fs::path& file) {
        return fs::status(file, error).type() == fs::file_type::not_found;
    };
    if (isGone(folder_.config()) && isGone(folder_.metrics()))
        return fmt::format("the run in {} has been deleted, or moved to another disk",
                           folder_.root().string());
    if (!isGone(folder_.lock()) && !fs::equivalent(folder_.lock(), file_.ioPath(), error) && !error)
        return fmt::format("another engine has taken over {}", folder_.currentPath().string());
    return {};
}

void RunLock::expectHeld() const {
    if (const std::string reason = lostReason(); !reason.empty()) throw std::runtime_error(reason);
}

}  // namespace reelsmith
