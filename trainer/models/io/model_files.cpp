#include "trainer/models/io/model_files.h"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <cmath>

#include "trainer/formats/gguf.h"
#include "trainer/formats/pretrained/weight_names.h"
#include "trainer/weights/files/safetensors.h"

namespace reelsmith {
namespace {

fs::path findWeights(const fs::path& folder) {
    std::set<std::string> names;
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder, unreadable))
        names.insert(entry.path().filename());
    if (unreadable) throw BadInput("cannot read {}: {}", folder.string(), unreadable.message());
    if (const auto name = chooseWeightsFile(names)) return folder / *name;
    std::erase_if(names, std::not_fn(isWeightsFileName));
    if (!names.empty())
        throw BadInput("{} has several files of weights, and exactly one must be meant: {}", folder.string(),
                       fmt::join(names, ", "));
    expectNoGguf(folder);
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
    config.expect("quantization_config", nullptr);
    return config;
}

std::optional<fs::path> findConfig(const fs::path& path) {
    const bool isFolder = fs::is_directory(path);
    const fs::path file = (isFolder ? path : path.parent_path()) / "config.json";
    return (isFolder || isStandardWeightsName(path.filename())) && fs::exists(file) ? std::optional(file)
                                                                                    : std::nullopt;
}

TensorFile openWeights(const fs::path& path) {
    TensorFile file(fs::is_directory(path) ? findWeights(path) : path);
    if (file.dropCommonPrefix("model.")) file.dropCommonPrefix("module.");
    return file;
}

void applyStoredScales(TensorFile& file) {
    const auto lastPart = [](const std::string& key) { return key.substr(key.rfind('.') + 1); };
    const std::set<std::string> scales{"scale_weight", "weight_scale"};
    for (const auto& [key, stored] : file.entries()) {
        if (!scales.contains(lastPart(key))) continue;
        const double scale = c10::multiply_integers(stored.shape) == 1 ? file.read(key).item<double>() : NAN;
        if (!std::isfinite(scale))
            throw BadInput("{}: {} is not one finite number, as a scale must be", file.path().string(), key);
        file.multiply(key.substr(0, key.rfind('.') + 1) + "weight", scale);
    }
    const std::set<std::string> markers{"scaled_fp8", "comfy_quant", "scale_input", "input_scale"};
    file.rename([&](const std::string& key) {
        return scales.contains(lastPart(key)) || markers.contains(lastPart(key)) ? "" : key;
    });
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
