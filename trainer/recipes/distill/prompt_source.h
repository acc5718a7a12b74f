#pragma once

#include "trainer/dataloader/batch.h"
#include "trainer/dataset/prompts/prompt_dataset.h"

namespace reelsmith::distill {

/// [1,h,w,C], normalised. Only samples from LMDB have it.
inline constexpr auto firstFrameName = "first_frame";

class PromptSource : public SampleSource {
public:
    /// `latents` is the [f,h,w,C] of the videos to be made. Throws ConfigError.
    PromptSource(const Config& config, Shape latents, Log& log);

    /// The first one again, if there is no second list.
    const std::string& laterPrompt(int64_t index) const;

    int64_t size() const override { return std::ssize(prompts_.used()); }
    std::string name(int64_t index) const override { return prompts_.name(datasetIndex(index)); }
    FrameRange frameRange(int64_t index) const override;
    std::string caption(int64_t index) const override { return prompts_.prompt(datasetIndex(index)); }
    std::string bucketName(int /*bucket*/) const override;
    NamedTensors load(const SampleRequest& request) const override;

private:
    int64_t datasetIndex(int64_t index) const { return prompts_.used().at(index); }

    PromptDataset prompts_;
    Shape latents_;
};

}  // namespace reelsmith::distill
