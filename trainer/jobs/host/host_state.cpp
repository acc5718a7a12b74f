#include "trainer/jobs/host/host_state.h"

#include <fcntl.h>

#include <system_error>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

using Flock = struct flock;

fs::path withItsFolder(const fs::path& path) {
    fs::create_directories(path.parent_path());
    return path;
}

void control(const File& file, int command, Flock& whole, const fs::path& path) {
    while (::fcntl(file.descriptor(), command, &whole) != 0) {
        const int code = errno;
        if (code != EINTR)
            throw std::system_error(code, std::generic_category(), "cannot lock " + path.string());
    }
}

}  // namespace

fs::path hostStateFolder() {
    const auto state = environmentVariable("XDG_STATE_HOME");
    const auto home = environmentVariable("HOME");
    if (!state && !home) throw BadInput("there is no state folder: set HOME or XDG_STATE_HOME");
    const fs::path root = state ? fs::path(*state) : fs::path(home.value_or("")) / ".local/state";
    return fs::absolute(root) / "reelsmith" / hostName();
}

FileLock::FileLock(const fs::path& path) : file_(withItsFolder(path), O_RDWR | O_CREAT) {
    Flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    control(file_, F_OFD_SETLKW, whole, path);
}

bool FileLock::isHeld(const fs::path& path) {
    if (!fs::exists(path)) return false;
    Flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    control(File(path, O_RDONLY), F_OFD_GETLK, whole, path);
    return whole.l_type != F_UNLCK;
}

}  // namespace reelsmith
