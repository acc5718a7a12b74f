#pragma once

#include <map>

#include "trainer/config/recipe/clip_requirements.h"
#include "trainer/config/setting.h"

namespace reelsmith {

class Config;
struct FollowUp;

enum class DataKind : uint8_t {
    Clips,  ///< captions are ignored
    CaptionedClips,
    ClipsWithControls,  ///< skeletons, and perhaps hand and body renders, frame by frame
    Prompts,            ///< no clips: see PromptDataset
};

struct DataRequirements {
    ClipRequirements clips;
    int captionTokens = 0;  ///< where the text encoder truncates a caption; 0 without one
};

/// The settings that place a source clip on a larger canvas.
struct CanvasKeys {
    std::string source, width, height, left, top;
};

/// What a user can give `reelsmith sample`.
struct SamplingInputs {
    bool prompts = false;       ///< preview.prompts
    bool laterPrompts = false;  ///< preview.later_prompts, which take over in mid-video
    bool exampleClips = false;  ///< preview.clips: how many of the dataset's clips previews start from
    TextList files;             ///< keys of input paths
    std::optional<CanvasKeys> canvas;
};

/// How a recipe's LoRA is exported.
struct LoraExportInfo {
    bool adaptsVideoTransformers = false;  ///< of a ModelFamily, and not UNets
    TextList omittedNetworks;              ///< that train an adapter which is not exported
    std::string sampler;                   ///< for the file's metadata, unless preview.sampler names it
    bool recordsArchitecture = false;      ///< the metadata names the model family
    bool animateDiffLayout = false;        ///< also written as AnimateDiff's motion LoRA and domain adapter
};

/// For a recipe with several updates: the plots that the studio shows first.
struct PlotLayout {
    TextList first;           ///< by their metrics; empty for the usual ones
    std::string firstUpdate;  ///< the update whose metrics have no prefix

    bool operator==(const PlotLayout&) const = default;
};

/// What generic code in the engine and the studio needs to know of a recipe. Each recipe declares it in
/// recipes/NAME/spec/info.cpp.
struct RecipeInfo {
    DataKind data = DataKind::Clips;

    /// Works from the settings and the model's config.json files, without LibTorch or weights. A model that
    /// cannot be read, as before its download, is taken to have the published sizes. Null for
    /// DataKind::Prompts. Throws ConfigError.
    DataRequirements (*requirements)(const Config&) = nullptr;
    /// The settings outside the `data` section that `requirements` reads. "windows." is a whole section.
    TextList requirementKeys;

    SamplingInputs sampling;
    std::optional<LoraExportInfo> lora;  ///< none if the recipe cannot train a LoRA

    /// The run that can be started from a checkpoint of the given one, if any. May be null.
    std::optional<FollowUp> (*followUp)(const Config&) = nullptr;

    PlotLayout plots;

    /// By key, where this recipe's differs from the shared one: see legacyDefault().
    std::map<std::string, std::string> legacyDefaults;

    bool takesClips() const { return data != DataKind::Prompts; }
};

}  // namespace reelsmith
