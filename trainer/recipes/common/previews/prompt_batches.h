#pragma once

#include "trainer/engine/recipe.h"

namespace reelsmith {

/// `preview.prompts`, or else the empty prompt.
TextList previewPromptsOf(const Config& config);

/// One rank's share of `preview.prompts`, in groups of `preview.batch_size`.
struct PromptBatch {
    int64_t first = 0;  ///< the place of its first prompt among them all
    TextList prompts;
    std::vector<Seed> seeds;

    static std::vector<PromptBatch> of(const Config& config, const WorldInfo& world);
};

/// Runs `embed`, and then unloads `encoder` if that loaded it, so that sampling has the memory. A sharded one
/// stays, since other ranks may still need this one's pieces.
void encodeThenUnload(ParameterSet& encoder, const Config& config, const WorldInfo& world,
                      const std::function<void()>& embed);

/// [texts,T,D]
Tensor encodePrompts(const TextList& texts, const std::function<Tensor(const std::string&)>& embed);

}  // namespace reelsmith
