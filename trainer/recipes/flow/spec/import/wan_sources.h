#pragma once

#include "trainer/recipes/flow/spec/import/wan_keys.h"

namespace reelsmith::wan_keys {

struct Resolution {
    int64_t width = 0;
    int64_t height = 0;

    bool operator==(const Resolution&) const = default;
};

/// One dataset of another trainer, as a row of a list of sources. An empty or default value is left out.
struct ImportedSource {
    FromKeys<std::string> path;
    FromKeys<std::vector<Resolution>> resolutions;  ///< not empty
    FromKeys<std::vector<int64_t>> lengths{{1}};    ///< not empty; a clip takes the longest that it fills
    FromKeys<int64_t> repeats{1};
    FromKeys<std::string> caption;
    FromKeys<std::string> masks;
    FromKeys<double> weight{1};
    FromKeys<bool> isRegularisation;
    std::string root;
    /// None of these trainers takes a folder's pictures for the frames of a clip.
    std::string pictures = "stills";
};

/// Sets the data's path, size and length, with a list of sources if plain settings cannot express them.
void translateSources(ConfigConverter& t, std::vector<ImportedSource> sources);

/// The list at `key`, which is [1] if it is left out, as distinct lengths of 4n + 1 frames.
std::vector<int64_t> frameCounts(const ConfigConverter& t, const std::string& key);
/// Every length of 4n + 1 frames from 5 up to `most`.
std::vector<int64_t> lengthsUpTo(int64_t most);

/// Reports an extension of caption files that is not read.
void translateCaptionExtension(ConfigConverter& t, const std::string& key);

/// For the `key` that names a dataset file, in which `list` should be. If it was not found, says so.
void askForDatasetFile(ConfigConverter& t, const std::string& key, const std::string& list);
/// For a dataset's file that is imported without the config that trains on it.
void askForTraining(ConfigConverter& t);

}  // namespace reelsmith::wan_keys
