#include "trainer/dataloader/cache/encoding_cache.h"

#include <fmt/ranges.h>
#include <xxhash.h>

#include <bit>

#include "trainer/base/errors.h"
#include "trainer/weights/files/safetensors.h"

namespace reelsmith {
namespace {

constexpr auto folderName = "encodings-1";  // the number is the format's
constexpr auto checksumName = "checksum";

std::string describe(const std::string& name, const Tensor& tensor) {
    return fmt::format("{} {} {} {};", name, c10::toString(tensor.scalar_type()),
                       fmt::join(tensor.sizes(), "x"),
                       digest({static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()}));
}

int64_t checksumOf(const std::string& key, const NamedTensors& tensors) {
    std::string text = key;
    for (const auto& [name, tensor] : tensors) text += describe(name, tensor);
    return std::bit_cast<int64_t>(XXH3_64bits(text.data(), text.size()));
}

}  // namespace

std::string digest(const ParameterSet& parameters, const std::function<bool(const std::string&)>& filter) {
    std::string text;
    for (const auto& entry : parameters.shapes()) {
        if (filter && !filter(entry.first)) continue;
        for (const Tensor& stored : parameters.loader().storedTensors(entry.first))
            text += describe(entry.first, stored);
    }
    return digest(text);
}

EncodingCache::EncodingCache(const fs::path& parent, int64_t limitBytes, Log& log)
    : folder_({.folder = parent / folderName,
               .extension = ".safetensors",
               .limitBytes = limitBytes,
               .contents = "encodings",
               .consequence = "encoded"},
              log) {}

std::optional<NamedTensors> EncodingCache::get(const std::string& key) const {
    if (!has(key)) return std::nullopt;
    try {
        NamedTensors tensors = TensorFile(folder_.fileFor(key), PinnedFile::Checked::ByReader).readAll();
        const auto stored = tensors.extract(checksumName);
        if (stored && stored.mapped().scalar_type() == at::kLong && stored.mapped().numel() == 1 &&
            stored.mapped().item<int64_t>() == checksumOf(key, tensors))
            return tensors;
    } catch (const BadInput&) {
        return std::nullopt;
    }
    return std::nullopt;
}

void EncodingCache::put(const std::string& key, const NamedTensors& tensors) {
    if (isFull()) return;
    NamedTensors stored;
    size_t payload = 1024;  // for the header
    for (const auto& [name, tensor] : tensors) payload += (stored[name] = tensor.cpu().contiguous()).nbytes();
    stored.emplace(checksumName, at::tensor(checksumOf(key, stored)));
    folder_.put(key, static_cast<int64_t>(payload),
                [&](const fs::path& file) { writeSafetensors(file, stored); });
}

}  // namespace reelsmith
