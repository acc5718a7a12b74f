#include "trainer/base/text/strings.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/requirements.h"

namespace reelsmith::flow {
namespace {

/// "SANA_Video" and "sana-video" both give "sanavideo".
std::string lettersAndDigits(std::string_view text) {
    std::string plain = asciiLower(std::string(text));
    std::erase_if(plain, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return plain;
}

std::string plainNameOf(const std::string& path) {
    return lettersAndDigits(hasScheme(path) ? path : fs::path(path).filename().string());
}

/// A single file or an hf:// address has no config.json to read, so its name is tried next. The last resort
/// is the family with the longest captions, so that none is called too long that is not.
const FamilySpec& peekFamily(const std::string& path) {
    if (fs::path(path).is_absolute()) {
        if (const FamilySpec* family = findFamilySpec(path)) return *family;
    }
    const std::string name = plainNameOf(path);
    for (const FamilySpec* family : familySpecs()) {
        if (name.find(lettersAndDigits(family->name)) != std::string::npos) return *family;
    }
    return *std::ranges::max(familySpecs(), {}, &FamilySpec::textTokens);
}

DataRequirements requirements(const Config& config) {
    const std::string& model = config.text("model.path");
    const FamilySpec& family = peekFamily(model);
    const JsonFile transformer = peekModelConfig(transformerIn(model));
    const ModelInputs inputs = transformer.root().empty() && family.guessInputs != nullptr
                                   ? family.guessInputs(plainNameOf(model))
                                   : readLeniently(transformer, family.readInputs);
    const JsonFile vae = peekVaeConfig(config);
    const LatentFormat format =
        inputs.format && !vae.has("z_dim") ? *inputs.format : readLeniently(vae, family.readLatentFormat);
    const auto* tokens = std::get_if<int64_t>(&config.value("model.text_tokens"));
    return {.clips = videoClipRequirements(family, format, inputs),
            .captionTokens = static_cast<int>(tokens != nullptr ? *tokens : family.textTokens)};
}

}  // namespace

RecipeInfo info() {
    return {.data = DataKind::CaptionedClips,
            .requirements = requirements,
            .requirementKeys = {"model.path", "model.vae", "model.text_tokens"},
            .sampling = {.prompts = true},
            .lora = LoraExportInfo{.adaptsVideoTransformers = true, .recordsArchitecture = true},
            .legacyDefaults = {{"data.fps", "0"},
                               {"model.motion_score", "10"},
                               {"preview.sampler", "euler"},
                               {"preview.steps", "30"},
                               {"preview.shift", "5"},
                               {"preview.guidance", "5"},
                               {"preview.fps", "16"},
                               {"preview.negative_prompt", ""}}};
}

}  // namespace reelsmith::flow
