#include "app/pages/data/model_needs.h"

#include <algorithm>

#include "trainer/base/json.h"
#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/lists/list_columns.h"

namespace reelsmith {
namespace {

// Those of Stable Diffusion's autoencoder, which ModelScope's models have too, and of VideoMAE.
constexpr int usualLevels = 4;
constexpr int usualChannels = 4;
constexpr int usualPatch = 16;
constexpr int giantPatch = 14;
constexpr int usualTubelet = 2;
// Those of Wan's autoencoder, and of the transformers that work on its latents.
constexpr int wanTimeHalvings = 2;
constexpr int wanChannels = 16;
constexpr int latentPatch = 2;
constexpr int wanTokens = 512;  // SANA-Video reads fewer, but the settings do not tell the two apart

std::string written(const ConfigDraft& draft, const std::string& key) {
    const auto entry = draft.parsed().entries.find(key);
    const auto* text =
        entry == draft.parsed().entries.end() ? nullptr : std::get_if<std::string>(&entry->second);
    return text == nullptr ? "" : *text;
}

/// Empty if there is none to read, as before a download.
nlohmann::json configIn(const fs::path& folder) {
    if (!folder.is_absolute()) return nlohmann::json::object();
    std::error_code absent;
    try {
        return JsonFile(folder / (fs::exists(folder / "vae", absent) ? "vae/config.json" : "config.json"))
            .root();
    } catch (const BadInput&) {
        return nlohmann::json::object();
    }
}

int sizeIn(const nlohmann::json& config, const char* key, int fallback) {
    const auto found = config.find(key);
    return found != config.end() && found->is_number_unsigned() ? std::clamp(found->get<int>(), 1, 4096)
                                                                : fallback;
}

int downscaleIn(const nlohmann::json& config, const char* levelsKey) {
    const auto widths = config.find(levelsKey);
    return 1 << ((widths == config.end() ? usualLevels : std::clamp<size_t>(widths->size(), 1, 12)) - 1);
}

int wanFrameStep(const nlohmann::json& config) {
    const auto halves = config.find("temperal_downsample");  // as Wan spells it
    if (halves == config.end() || !halves->is_array()) return 1 << wanTimeHalvings;
    return 1 << std::min<int64_t>(std::count(halves->begin(), halves->end(), true), 8);
}

}  // namespace

DraftRequirements::DraftRequirements(const ConfigDraft& draft) {
    const auto has = [&](const char* key) { return draft.parsed().schema->find(key) != nullptr; };
    const auto count = [&](const char* key) {
        return std::clamp(parseInteger(written(draft, key)).value_or(0), 0, 4096);
    };
    model_ = draft.resolvedPath(has("model.vae") && !written(draft, "model.vae").empty() ? "model.vae"
                                                                                         : "model.path");
    takesPatches_ = has("model.tubelet");
    takesLatents_ = has("cache.variants");  // the others need pixels
    isFlow_ = draft.parsed().schema->recipe == "flow";
    patch_ = count("model.patch");
    if (patch_ == 0 && written(draft, "model.size") == "giant") patch_ = giantPatch;
    tubelet_ = count("model.tubelet");
    captionTokens_ = has("model.text_tokens") ? count("model.text_tokens") : clipCaptionTokens;
    if (captionTokens_ == 0) captionTokens_ = wanTokens;
}

std::string DraftRequirements::key() const {
    return fmt::format("{} {} {} {}", model_.string(), patch_, tubelet_, captionTokens_);
}

ClipRequirements DraftRequirements::read() const {
    const nlohmann::json config = configIn(model_);
    if (takesPatches_) {
        return {.sizeMultiple = patch_ > 0 ? patch_ : sizeIn(config, "patch_size", usualPatch),
                .frameStep = tubelet_ > 0 ? tubelet_ : sizeIn(config, "tubelet_size", usualTubelet),
                .acceptsImages = false};
    }
    const auto kind = config.find("_class_name");
    if (isFlow_ || config.contains("z_dim") || (kind != config.end() && *kind == "AutoencoderKLWan")) {
        return {.sizeMultiple = downscaleIn(config, "dim_mult") * (isFlow_ ? latentPatch : 1),
                .frameStep = wanFrameStep(config),
                .frameOffset = 1,
                .latentChannels = takesLatents_ ? sizeIn(config, "z_dim", wanChannels) : 0};
    }
    return {.sizeMultiple = downscaleIn(config, "block_out_channels"),
            .latentChannels = takesLatents_ ? sizeIn(config, "latent_channels", usualChannels) : 0};
}

}  // namespace reelsmith
