#include "trainer/weights/files/tensor_file.h"

#include <ATen/TensorUtils.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/formats/io/mapped_file.h"
#include "trainer/formats/pretrained/shard_index.h"
#include "trainer/formats/tensor_index.h"
#include "trainer/weights/files/finite.h"
#include "trainer/weights/files/scalar_types.h"

namespace reelsmith {
namespace {

using Entries = std::map<std::string, TensorFile::Entry>;

template <typename Look>
auto inspect(const fs::path& path, const Look& look, PinnedFile::Checked checked) try {
    const auto file = std::make_shared<const PinnedFile>(path, checked);
    return std::pair(file, look(MappedFile(file->ioPath()).bytes()));
} catch (const BadInput& error) {
    throw BadInput("cannot read {}: {}", path.string(), error.what());
} catch (const std::system_error& error) {
    throw BadInput("cannot read {}: {}", path.string(), error.code().message());
}

Entries entriesOfFile(const fs::path& path, PinnedFile::Checked checked) {
    const auto [file, index] = inspect(path, indexTensors, checked);
    Entries entries;
    for (const auto& [name, stored] : index)
        entries[name] = {scalarTypeOf(*stored.type), stored.shape, stored.strides, stored.offset, file, name};
    return entries;
}

Entries entriesOfShards(const fs::path& index, PinnedFile::Checked checked) {
    std::map<std::string, Entries> shards;
    Entries entries;
    for (const auto& [name, shard] : readShardIndex(index)) {
        if (!shards.contains(shard)) shards[shard] = entriesOfFile(index.parent_path() / shard, checked);
        if (!entries.insert(shards.at(shard).extract(name)).inserted)
            throw BadInput("{} places {} in {}, which does not hold it", index.string(), name, shard);
    }
    return entries;
}

void readBytes(const PinnedFile& file, int64_t offset, const Tensor& into) {
    file.read(offset, {static_cast<char*>(into.data_ptr()), into.nbytes()});
}

/// A view may be spread thinly over a storage of any size, so it is halved until its span fits a buffer.
void gather(const PinnedFile& file, int64_t offset, const Shape& strides, const Tensor& into) {
    constexpr int64_t largestBuffer = int64_t{4} << 20U;
    const int64_t span = checkedStorageExtent(into.sizes().vec(), strides);
    if (span * into.element_size() <= largestBuffer) {
        // Kept, since buffers freed between tensors leave holes in the heap that add a third to the peak.
        thread_local std::vector<int64_t> memory(largestBuffer / sizeof(int64_t));
        const Tensor buffer = at::from_blob(memory.data(), {span}, into.options());
        readBytes(file, offset, buffer);
        into.copy_(buffer.as_strided(into.sizes(), strides));
        return;
    }
    Shape usedStrides = strides;
    for (int64_t d = 0; d < into.dim(); ++d) usedStrides[d] *= into.size(d) > 1 ? 1 : 0;
    const int64_t coarsest = std::ranges::max_element(usedStrides) - usedStrides.begin();
    const int64_t half = into.size(coarsest) / 2;
    gather(file, offset, strides, into.slice(coarsest, 0, half));
    gather(file, offset + half * strides[coarsest] * into.element_size(), strides,
           into.slice(coarsest, half));
}

bool isDense(const TensorFile::Entry& entry) {
    const Shape dense = contiguousStrides(entry.shape);
    for (size_t d = 0; d < dense.size(); ++d) {
        if (entry.shape[d] > 1 && entry.strides[d] != dense[d]) return false;
    }
    return true;
}

}  // namespace

TensorFile::TensorFile(fs::path path, PinnedFile::Checked checked)
    : path_(std::move(path)),
      entries_(inspect(path_, isShardIndex, checked).second ? entriesOfShards(path_, checked)
                                                            : entriesOfFile(path_, checked)) {
    while (dropCommonPrefix("module.") || dropCommonPrefix("_orig_mod.")) {
    }
}

Tensor TensorFile::read(const std::string& name) const {
    const Entry& stored = entry(name);
    Tensor tensor = at::empty(stored.shape, at::dtype(stored.type));
    if (tensor.numel() == 0) return tensor;
    if (isDense(stored)) {
        readBytes(*stored.file, stored.offset, tensor);
    } else {
        gather(*stored.file, stored.offset, stored.strides, tensor);
    }
    return stored.factor == 1 ? tensor : tensor.to(at::kFloat).mul_(stored.factor);
}

Tensor TensorFile::readFinite(const std::string& name) const {
    Tensor tensor = read(name);
    if (isAllFinite(tensor)) return tensor;
    const Entry& stored = entry(name);
    throw BadInput(
        "{} cannot be used: its tensor {} has values that are not finite (NaN or infinity). The file is "
        "damaged, or was saved after training had diverged",
        stored.file->path().string(), stored.storedName);
}

NamedTensors TensorFile::readAll() const {
    NamedTensors tensors;
    for (const auto& named : entries_) tensors[named.first] = read(named.first);
    return tensors;
}

void TensorFile::rename(const Rename& rename) {
    for (auto& [old, stored] : std::exchange(entries_, {})) {
        if (const std::string name = rename(old); !name.empty()) add(name, std::move(stored));
    }
}

bool TensorFile::dropCommonPrefix(std::string_view prefix) {
    const auto hasIt = [&](const auto& named) {
        return named.first.starts_with(prefix) && named.first != prefix;
    };
    if (entries_.empty() || !std::ranges::all_of(entries_, hasIt)) return false;
    rename([&](const std::string& name) { return name.substr(prefix.size()); });
    return true;
}

bool TensorFile::narrowTo(std::string_view prefix) {
    if (std::ranges::none_of(entries_, [&](const auto& named) { return named.first.starts_with(prefix); }))
        return false;
    rename(
        [&](const std::string& name) { return name.starts_with(prefix) ? name.substr(prefix.size()) : ""; });
    return true;
}

void TensorFile::multiply(const std::string& name, double factor) {
    const double before = entry(name).factor;
    entries_[name].factor = before * factor;
}

void TensorFile::reshape(const std::string& name, const Shape& shape) {
    Entry view = entry(name);
    const auto strides = checkedNumel(shape) == checkedNumel(view.shape)
                             ? at::detail::computeStride(view.shape, view.strides, at::IntArrayRef(shape))
                             : std::nullopt;
    if (!strides)
        throw BadInput("{}: {} is {}, which cannot be read as {}", path_.string(), name, view.shape, shape);
    view.strides = *strides;
    view.shape = shape;
    entries_[name] = view;
}

void TensorFile::split(const std::string& name, const std::vector<std::string>& parts) {
    Entry slice = entry(name);
    if (slice.shape.empty() || parts.empty() || slice.shape[0] % std::ssize(parts) != 0)
        throw BadInput("{}: {} is {}, which has no {} equal parts", path_.string(), name, slice.shape,
                       parts.size());
    slice.shape[0] /= std::ssize(parts);
    const bool isEmpty = checkedNumel(slice.shape) == 0;
    const int64_t step = isEmpty ? 0 : slice.shape[0] * slice.strides[0] * elementTypeOf(slice.type).bytes;
    entries_.erase(name);
    for (const std::string& part : parts) {
        add(part, slice);
        slice.offset += step;
    }
}

const TensorFile::Entry& TensorFile::entry(const std::string& name) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) throw BadInput("{} has no tensor {}", path_.string(), name);
    return found->second;
}

void TensorFile::add(const std::string& name, Entry entry) {
    if (!entries_.emplace(name, std::move(entry)).second)
        throw BadInput("{} holds {} under two names", path_.string(), name);
}

}  // namespace reelsmith
