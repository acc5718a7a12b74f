#pragma once

#include "trainer/dataloader/encoder_runner.h"
#include "trainer/distributed/storage/storage_policy.h"
#include "trainer/engine/setup/job.h"
#include "trainer/estimate/dry_run/allocation_trace.h"
#include "trainer/estimate/dry_run/example_samples.h"

namespace reelsmith {

/// What each of a job's activities takes on one rank, as if it held whole networks. Weights are not part of
/// any trace.
struct DryRun {
    struct NetworkInfo {
        /// A PixelCodec is a VAE or another encoder of pixels. Only a Model stays loaded when it is idle.
        enum class Role : uint8_t { Model, TextEncoder, PixelCodec, PreviewModel };
        Role role = Role::Model;
        std::vector<ParamInfo> tensors;
    };
    std::vector<NetworkInfo> networks;
    bool embedsFirst = false;        ///< as in Encoders
    bool listsPreviewTexts = false;  ///< so that they can be cached before the first previews

    struct TrainedTensor {
        std::string name;
        int64_t elements = 0;
        bool usesEma = true;  ///< if the run keeps an EMA
        double updatesPerStep = 0;
        Shape shape;
    };
    std::vector<TrainedTensor> trained;
    int64_t checkpointableBlocks = 0;  ///< in a forward pass
    /// The WeightCopies of the experts that the traced step did not run, which earlier steps have left.
    int64_t idleCopyBytes = 0;

    struct TextEmbedding {
        Workload workload;
        int64_t bytes = 0;     ///< as the recipe gets it
        int64_t rowBytes = 0;  ///< if it is cached with only a row for each token
    };
    std::map<std::string, TextEmbedding> texts;  ///< those that samples have, by name

    // For the largest bucket. A trace is empty if the job has no such activity.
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

/// Runs the recipe's own code on fake tensors, with `config` in place of the job's. Reads no weights. The
/// previews are those of `samePreviews`, unless that is null.
DryRun performDryRun(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe,
                     const std::map<int, ExampleSample>& examples, const DryRun* samePreviews = nullptr);

/// The same for two configs if advice has changed nothing between them that changes a dry run; or its
/// previews.
std::string dryRunKey(const Config& config);
std::string previewsKey(const Config& config);

/// The recipe's encoders, which neither read nor write the cache.
EncoderRunner uncachedEncoderRunner(const Recipe& recipe, const Config& config, const Compute& compute,
                                    Log& log);

}  // namespace reelsmith
