#include "trainer/models/model_files.h"

#include <fcntl.h>

#include "trainer/formats/weight_names.h"

namespace reelsmith {
namespace {

fs::path findWeights(const fs::path& folder) {
    std::set<std::string> names;
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder, unreadable))
        names.insert(entry.path().filename());
    if (unreadable) throw BadInput("cannot read {}: {}", folder.string(), unreadable.message());
    if (const auto name = chooseWeights(names)) return folder / *name;
    throw BadInput(
        "{} has no diffusion_pytorch_model.safetensors or model.safetensors, whole or in shards, nor exactly "
        "one "
        "other .safetensors, .bin, .ckpt, .pth or .pt file",
        folder.string());
}

}  // namespace

JsonFile readDiffusersConfig(const fs::path& folder, const std::string& className) {
    JsonFile config(folder / "config.json");
    config.expect("_class_name", className);
    return config;
}

TensorFile openWeights(const fs::path& place) {
    TensorFile file(fs::is_directory(place) ? findWeights(place) : place);
    if (file.dropCommonPrefix("model.")) file.dropCommonPrefix("module.");
    return file;
}

void writeWeights(const fs::path& file, const NamedTensors& tensors,
                  const std::map<std::string, std::string>& metadata) {
    fs::create_directories(file.parent_path());
    writeSafetensors(file, tensors, metadata);
    File(file, O_RDONLY).sync();
}

void writeJson(const fs::path& file, const nlohmann::json& content) {
    fs::create_directories(file.parent_path());
    writeAtomically(file, content.dump(2) + "\n");
}

}  // namespace reelsmith
