#pragma once

#include "trainer/engine/job.h"
#include "trainer/estimate/scene.h"
#include "trainer/estimate/specimens.h"

namespace reelsmith {

/// What each of a job's activities takes on one rank, as if it held whole networks. Weights are not part of
/// any scene.
struct Rehearsal {
    struct Stored {
        std::string name;
        int64_t elements = 0;
    };
    std::vector<Stored> trained;
    std::vector<Stored> frozen;  ///< but for the encoders'
    std::vector<Stored> clipEncoder;
    std::vector<Stored> textEncoder;
    int64_t largestBlock = 0;  ///< the most elements that sharding moves together

    // For the largest bucket. A scene is empty if the job has no such activity.
    Scene clipEncoding;
    Scene textEncoding;
    Scene step;
    Scene validation;
    Scene previews;

    Work meanStep;        ///< over buckets, without the optimizer
    Work meanEncoding;    ///< of one clip
    Work meanValidation;  ///< of one clip
    Work allPreviews;     ///< this rank's, at one step

    std::map<int, int64_t> latentBytes;  ///< by bucket; 0 if there is nothing to encode
    int64_t embeddingBytes = 0;
    int64_t sampleBytes = 0;         ///< of the largest, as it is read
    int64_t encodedSampleBytes = 0;  ///< likewise, as the recipe gets it

    int64_t frozenElements() const;
};

int64_t elementsOf(const std::vector<Rehearsal::Stored>& tensors);

/// Plays the recipe's own code on the stage, with `config` in place of the job's. Reads no weights.
Rehearsal rehearse(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe,
                   const std::map<int, Specimen>& specimens);

/// Of the settings that advice may change, those that change a rehearsal.
std::string rehearsedSettings(const Config& config);

bool hasSetting(const Config& config, std::string_view key);
/// `cache.mode`, or "off" for a recipe without a cache.
std::string cacheMode(const Config& config);

}  // namespace reelsmith
