#pragma once

#include "trainer/base/io/files.h"

namespace reelsmith {

/// A read-only mmap of a file.
class MappedFile {
public:
    /// Throws std::system_error.
    explicit MappedFile(const fs::path& path);
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile();

    std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

private:
    size_t size_;
    void* start_ = nullptr;
};

}  // namespace reelsmith
