#include "trainer/models/io/pipeline_index.h"

#include "trainer/base/json.h"

namespace reelsmith {

void expectPlainPipeline(const fs::path& folder, const std::string& denoiser, std::set<std::string> others) {
    if (!fs::exists(folder / "model_index.json")) return;
    const JsonFile index(folder / "model_index.json");
    // The last three only censor finished pictures.
    std::set<std::string> known{denoiser,
                                "vae",
                                "text_encoder",
                                "tokenizer",
                                "scheduler",
                                "safety_checker",
                                "feature_extractor",
                                "requires_safety_checker"};
    known.merge(others);
    for (const auto& [key, value] : index.root().items()) {
        const bool isOff =
            value.is_null() || value == false || value == nlohmann::json::array({nullptr, nullptr});
        if (isOff || key.starts_with('_') || known.contains(key)) continue;
        index.reject(
            key,
            fmt::format(
                "is {}, but only a pipeline of one {}, an autoencoder and a text encoder is supported here",
                value.dump(), denoiser));
    }
}

}  // namespace reelsmith
