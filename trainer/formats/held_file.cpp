#include "trainer/formats/held_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "trainer/base/errors.h"

namespace reelsmith {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
HeldFile::HeldFile(const fs::path& path) : path_(path), file_(path, O_RDONLY | O_NONBLOCK) {
    if (::fstat(file_.descriptor(), &opened_) != 0) throw std::system_error(errno, std::generic_category());
}

void HeldFile::read(int64_t offset, std::span<char> into) const {
    const auto fail = [&] {
        throw BadInput("cannot read {}: {}", path_.string(), std::generic_category().message(errno));
    };
    while (!into.empty()) {
        const ssize_t count = ::pread(file_.descriptor(), into.data(), into.size(), offset);
        if (count == 0) break;
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail();
        into = into.subspan(count);
        offset += count;
    }
    // Afterwards, so that a write in the midst of the read shows too.
    Status now{};
    if (::fstat(file_.descriptor(), &now) != 0) fail();
    if (!into.empty() || now.st_size != opened_.st_size || now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec)
        throw BadInput("{} has been written over since it was opened", path_.string());
}

}  // namespace reelsmith
