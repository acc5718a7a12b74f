#include "trainer/formats/pretrained/weight_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

namespace reelsmith {
namespace {

std::optional<std::string> standardWeightsName(const std::set<std::string>& names) {
    for (const char* variant : {"", ".fp16", ".bf16"}) {
        for (const char* format : {".safetensors", ".bin"}) {
            for (const char* stem :
                 {"diffusion_pytorch_model", "model", "pytorch_model", "pytorch_lora_weights"}) {
                for (const char* form : {"{0}{1}{2}", "{0}{2}.index{1}.json", "{0}{1}{2}.index.json"}) {
                    std::string name = fmt::format(fmt::runtime(form), stem, variant, format);
                    if (names.contains(name)) return name;
                }
            }
        }
    }
    return std::nullopt;
}

}  // namespace

bool isStandardWeightsName(const std::string& name) {
    return standardWeightsName({name}).has_value();
}

bool isWeightsFileName(const std::string& name) {
    constexpr std::array endings{".safetensors", ".ckpt", ".pth", ".pt", ".bin", ".index.json"};
    const bool isShard = name.find("-of-0") != std::string::npos;  // model-00001-of-00002.safetensors
    return !isShard && !name.starts_with('.') &&
           std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
}

std::optional<std::string> chooseWeightsFile(const std::set<std::string>& names) {
    if (auto name = standardWeightsName(names)) return name;
    if (std::ranges::count_if(names, isWeightsFileName) != 1) return std::nullopt;
    return *std::ranges::find_if(names, isWeightsFileName);
}

}  // namespace reelsmith
