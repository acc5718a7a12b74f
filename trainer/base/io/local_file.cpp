#include "trainer/base/io/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "trainer/base/errors.h"

namespace reelsmith {

LocalFile::LocalFile(const fs::path& path) {
    try {
        file_.emplace(path, O_RDONLY | O_NONBLOCK);
    } catch (const std::system_error& error) {
        throw BadInput("it cannot be read ({})", error.code().message());
    }
    struct stat status{};
    if (::fstat(file_->descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) {
        throw BadInput("it is not an ordinary file");
    }
    size_ = status.st_size;
}

int64_t LocalFile::readAt(int64_t offset, std::span<char> buffer) const {
    return file_->readAt(offset, buffer);
}

std::string LocalFile::bytes(int64_t offset, int64_t count) const {
    std::string result(std::max<int64_t>(0, std::min(count, size_ - offset)), '\0');
    const int64_t read = readAt(offset, result);
    if (read < 0) throw BadInput("it cannot be read ({})", std::generic_category().message(errno));
    result.resize(read);
    return result;
}

}  // namespace reelsmith
