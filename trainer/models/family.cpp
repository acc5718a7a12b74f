#include "trainer/models/family.h"

#include "trainer/models/io/model_files.h"
#include "trainer/models/io/transformer_files.h"

namespace reelsmith {

std::string VideoModel::name() const {
    return std::string(family().spec().name);
}

double VideoModel::fps() const {
    return family().spec().fps;
}

void VideoModel::exportDiffusers(const fs::path& folder, const ParameterSet& parameters,
                                 at::ScalarType type) const {
    writeMergedWeights(folder / "diffusion_pytorch_model.safetensors", parameters, type);
    writeJson(folder / "config.json", diffusersConfig());
}

}  // namespace reelsmith
