#pragma once

#include <functional>

#include "trainer/base/files.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// The index of a safetensors file. Every offset is checked on opening; data is read a tensor at a time.
class TensorFile {
public:
    struct Entry {
        at::ScalarType type;
        Shape shape;
        int64_t offset;  ///< in bytes from the start of the file
    };

    /// Throws BadInput, naming the file.
    explicit TensorFile(fs::path path);

    const fs::path& path() const { return path_; }
    const std::map<std::string, Entry>& entries() const { return entries_; }

    /// On the CPU, in the stored type.
    Tensor read(const std::string& name) const;
    NamedTensors readAll() const;

    /// Gives each tensor the name that `rename` returns, or drops it for an empty one.
    using Rename = std::function<std::string(std::string)>;
    void rename(const Rename& rename);

private:
    void readIndex();

    fs::path path_;
    std::map<std::string, Entry> entries_;
};

void writeSafetensors(const fs::path& path, const NamedTensors& tensors);

}  // namespace reelsmith
