#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith {

Settings cacheSettings() {
    return {
        {.key = "cache.mode",
         .label = "Cache encodings",
         .type = SettingType::Choice,
         .defaultValue = "ahead",
         .help = "Keep what frozen encoders compute on disk. ahead encodes before training, so that they can "
                 "leave memory; as_needed starts at once.",
         .choices = {"ahead", "as_needed", "off"}},
        {.key = "cache.variants",
         .label = "Variants per clip",
         .type = SettingType::Integer,
         .defaultValue = "auto",
         .help = "With a cache, each clip keeps to some of its random windows, crops and flips. auto takes "
                 "16 and few takes 4, and both take more where that is needed to cover the clip. A number is "
                 "a fixed limit; 0 is none.",
         .choices = {"auto", "few"}},
        {.key = "cache.path",
         .label = "Cache folder",
         .type = SettingType::OutputPath,
         .defaultValue = "",
         .help = "Shared by all runs that name it. Empty means ~/.cache/reelsmith."},
        {.key = "cache.max_gb",
         .label = "Cache size",
         .type = SettingType::Real,
         .defaultValue = "50",
         .help = "In GB. The entries unused for longest make way for new ones.",
         .max = 1e6},
    };
}

}  // namespace reelsmith
