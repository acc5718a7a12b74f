#include "trainer/formats/io/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace reelsmith {

MappedFile::MappedFile(const fs::path& path) : size_(fs::file_size(path)) {
    const File file(path, O_RDONLY);
    if (size_ == 0) return;
    start_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
    if (start_ == MAP_FAILED) throw std::system_error(errno, std::generic_category());
    ::madvise(start_, size_, MADV_RANDOM);  // reading ahead of each record would fetch the whole file
}

MappedFile::~MappedFile() {
    if (size_ > 0) ::munmap(start_, size_);
}

}  // namespace reelsmith
