#include "trainer/weights/files/metadata.h"

#include "trainer/formats/io/mapped_file.h"
#include "trainer/formats/safetensors_header.h"
#include "trainer/formats/tensor_index.h"
#include "trainer/formats/torch/torch_file.h"
#include "trainer/weights/files/safetensors.h"

namespace reelsmith {

std::map<std::string, std::string> weightsMetadata(const fs::path& path) {
    const MappedFile file(path);
    const bool isTorch = !looksLikeSafetensors(file.bytes()) && !isShardIndex(file.bytes());
    return isTorch ? torchMetadata(file.bytes()) : safetensorsMetadata(path);
}

}  // namespace reelsmith
