#include "trainer/models/model_files.h"

namespace reelsmith {

JsonFile readDiffusersConfig(const fs::path& folder, const std::string& className) {
    JsonFile config(folder / "config.json");
    config.expect("_class_name", className);
    return config;
}

TensorFile openWeights(const fs::path& folder) {
    for (const char* variant : {"", ".fp16", ".bf16"}) {
        for (const char* stem : {"diffusion_pytorch_model", "model"}) {
            const fs::path file = folder / fmt::format("{}{}.safetensors", stem, variant);
            if (fs::exists(file)) return TensorFile(file);
        }
    }
    throw BadInput(
        "{} has no diffusion_pytorch_model.safetensors or model.safetensors; .bin files and sharded weights "
        "cannot be read",
        folder.string());
}

}  // namespace reelsmith
