#pragma once

#include "trainer/distributed/storage/storage_policy.h"
#include "trainer/engine/encodings.h"
#include "trainer/engine/setup/job.h"
#include "trainer/estimate/dry_run/allocation_trace.h"
#include "trainer/estimate/dry_run/example_samples.h"

namespace reelsmith {

/// What each of a job's activities takes on one rank, as if it held whole networks. Weights are not part of
/// any scene.
struct DryRun {
    struct Member {
        /// All but the model's are loaded only while they are needed.
        enum class Role : uint8_t { Model, Text, Autoencoder };
        Role role = Role::Model;
        std::vector<ParamInfo> tensors;
    };
    std::vector<Member> networks;
    bool embedsFirst = false;
    bool listsPreviewTexts = false;  ///< so that they can be cached before the first previews

    struct Trained {
        std::string name;
        int64_t elements = 0;
        bool usesEma = true;  ///< if the run keeps an average
        double updatesPerStep = 0;
    };
    std::vector<Trained> trained;

    struct Text {
        Workload workload;
        int64_t bytes = 0;     ///< of an embedding as the recipe gets it
        int64_t rowBytes = 0;  ///< if it is cached with only a row for each token
    };
    std::map<std::string, Text> texts;  ///< those that samples have, by the name of their embedding

    // For the largest bucket. A scene is empty if the job has no such activity.
    AllocationTrace clipEncoding;
    AllocationTrace textEncoding;
    AllocationTrace step;
    AllocationTrace validation;
    AllocationTrace previews;

    Workload meanStep;        ///< over buckets, without the optimizer
    Workload meanEncoding;    ///< of one clip
    Workload meanValidation;  ///< of one clip
    Workload allPreviews;     ///< this rank's, at one step

    std::map<int, int64_t> latentBytes;  ///< by bucket; 0 if there is nothing to encode
    int64_t sampleBytes = 0;             ///< of the largest, as it is read
    int64_t encodedSampleBytes = 0;      ///< likewise, as the recipe gets it

    int64_t trainedElements() const;
    int64_t frozenElements() const;
};

/// Plays the recipe's own code on the stage, with `config` in place of the job's. Reads no weights.
DryRun performDryRun(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe,
                     const std::map<int, ExampleSample>& examples);

/// Of the settings that advice may change, those that change a rehearsal.
std::string dryRunKey(const Config& config);

bool hasSetting(const Config& config, std::string_view key);
/// `cache.mode`, or "off" for a recipe without a cache.
std::string cacheMode(const Config& config);

Config withoutCache(const Config& config);

}  // namespace reelsmith
