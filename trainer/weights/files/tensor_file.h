#pragma once

#include <functional>
#include <memory>

#include "trainer/formats/io/pinned_file.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// The index of a safetensors file, a PyTorch file or the `*.index.json` of shards of either, which is
/// recognised by its content. Every bound is checked on opening; data is read a tensor at a time, from
/// files that stay open, so that a tensor is the same at every read.
class TensorFile {
public:
    struct Entry {
        at::ScalarType type;
        Shape shape;
        Shape strides;   ///< in elements
        int64_t offset;  ///< in bytes from the start of `file`
        std::shared_ptr<const PinnedFile> file;
        std::string storedName;  ///< as `file` spells it, however it has been renamed
        double factor = 1;       ///< unless 1, the tensor is read in fp32 and multiplied by this
    };

    /// A prefix that all names got from DistributedDataParallel or torch.compile is dropped.
    /// Throws BadInput, naming the file.
    explicit TensorFile(fs::path path, PinnedFile::Checked checked = PinnedFile::Checked::AtEachRead);

    const fs::path& path() const { return path_; }
    const std::map<std::string, Entry>& entries() const { return entries_; }

    /// On the CPU, contiguous, in the stored type, and sharing no memory.
    Tensor read(const std::string& name) const;
    NamedTensors readAll() const;
    /// As read(), but it throws BadInput, naming the file and the tensor, if a value is NaN or infinite.
    Tensor readFinite(const std::string& name) const;

    // The rest change only the index. They throw BadInput if the tensors do not allow it.

    /// Gives each tensor the name that `rename` returns, or drops it for an empty one.
    using Rename = std::function<std::string(std::string)>;
    void rename(const Rename& rename);

    /// Does nothing, and returns false, unless every name starts with `prefix`.
    bool dropCommonPrefix(std::string_view prefix);

    /// Keeps only the tensors under `prefix`, without it. Does nothing, and returns false, if there are none.
    bool narrowTo(std::string_view prefix);

    void multiply(const std::string& name, double factor);

    /// Gives a tensor a second name.
    void alias(const std::string& name, const std::string& other) { add(other, entry(name)); }

    void reshape(const std::string& name, const Shape& shape);

    /// Replaces a tensor by equal slices of its first dimension.
    void split(const std::string& name, const std::vector<std::string>& parts);

private:
    const Entry& entry(const std::string& name) const;
    void add(const std::string& name, Entry entry);

    fs::path path_;
    std::map<std::string, Entry> entries_;
};

}  // namespace reelsmith
