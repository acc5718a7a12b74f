#include "trainer/formats/tensor_index.h"

#include "trainer/base/errors.h"
#include "trainer/formats/gguf.h"
#include "trainer/formats/safetensors_header.h"
#include "trainer/formats/torch/torch_file.h"

namespace reelsmith {
namespace {

/// Tied and expanded tensors take more memory than file, but a few bytes must not expand to terabytes.
void limitExpansion(const TensorIndex& index, int64_t fileSize) {
    constexpr int64_t maxRatio = 8;
    constexpr int64_t alwaysAllowed = int64_t{64} << 20U;
    int64_t left = maxRatio * fileSize + alwaysAllowed;
    for (const auto& [name, tensor] : index) {
        left -= checkedNumel(tensor.shape) * tensor.type->bytes;
        if (left < 0) throw BadInput("its tensors would take over {} times the file's size", maxRatio);
    }
}

TensorIndex indexByContent(std::string_view file) {
    if (looksLikeSafetensors(file))
        return indexSafetensors(file);  // first: its length can look like any magic
    if (file.starts_with("PK\3\4")) return indexTorchZip(file);
    if (file.starts_with('\x80')) return indexTorchLegacy(file);
    if (looksLikeGguf(file)) throw BadInput("it is {}", ggufRefusal);
    if (file.starts_with("version "))
        throw BadInput("it is a Git LFS pointer, not the weights; run git lfs pull");
    throw BadInput("it is not a safetensors file, nor one that torch.save wrote");
}

}  // namespace

TensorIndex indexTensors(std::string_view file) {
    TensorIndex index = indexByContent(file);
    limitExpansion(index, std::ssize(file));
    return index;
}

bool isShardIndex(std::string_view file) {
    const size_t first = file.find_first_not_of(" \t\r\n");
    return first != std::string_view::npos && file[first] == '{' && !looksLikeSafetensors(file);
}

}  // namespace reelsmith
