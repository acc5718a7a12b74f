#pragma once

// What VideoComponents will read.

#include "trainer/models/family.h"
#include "trainer/recipes/common/downloads/download_plan.h"

namespace reelsmith {

/// The denoisers that the setting `key` names. Returns the model, if a config describes it; otherwise the
/// weights are needed, whatever `withWeights` says.
std::unique_ptr<VideoModel> planTransformer(const Config& config, DownloadPlan& plan, const std::string& key,
                                            bool withWeights = true);

void planVae(const Config& config, DownloadPlan& plan);

/// With its tokenizer. `section` is model or teacher.
void planTextEncoder(const Config& config, DownloadPlan& plan, const std::string& section);

}  // namespace reelsmith
