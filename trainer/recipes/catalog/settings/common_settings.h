#pragma once

#include <initializer_list>
#include <map>

#include "trainer/config/schema.h"

namespace reelsmith {

class Config;

using Settings = std::vector<Setting>;

/// `groups` and the settings that the engine reads for every recipe, sorted into sections.
Settings withEngineSettings(std::initializer_list<Settings> groups);

/// A file or folder that may be left out, and cannot change when a run is continued.
Setting optionalPath(std::string key, std::string label, std::string help, bool basic = false);

/// `settings` with other defaults for some keys.
Settings withDefaults(Settings settings, const std::map<std::string, RawValue>& defaults);

// Parts of the engine's settings.
Settings optimizerSettings();
Settings parallelSettings();

/// For recipes with frozen encoders.
Settings cacheSettings();

/// For recipes that train a DDPM-style denoiser.
Settings diffusionSettings();

/// For recipes that add motion modules to an image model, and give it another noise schedule.
Settings betaSettings();

/// For recipes that can train low-rank adapters.
Settings loraSettings();
/// The pictures and the frozen LoRAs that previews of a video model take.
Settings previewInputSettings();
/// For a command that renders no preview, and so must not need those files.
Config withoutPreviewInputs(Config config);

/// For recipes that train on captions.
Setting captionDropoutSetting(const std::string& defaultValue);
Settings captionSettings();
Setting textSetting();

/// For recipes that train a flow-matching transformer between the Wan autoencoder and a text encoder.
Settings videoModelSettings();

/// For recipes that train on a folder of clips.
Settings clipSettings();
/// For those of them that apply loss masks and weights, and let each source have its own buckets.
Settings sourceSettings();

/// For recipes whose previews are sampled from prompts.
Settings samplerSettings();

}  // namespace reelsmith
