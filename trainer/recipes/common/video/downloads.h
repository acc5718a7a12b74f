#pragma once

// What VideoComponents will read.

#include "trainer/models/video_transformer.h"
#include "trainer/recipes/common/download_plan.h"

namespace reelsmith {

/// The transformer that the setting `key` names. Returns its sizes, if its config gives them; otherwise the
/// weights are needed, whatever `withWeights` says.
std::optional<TransformerSizes> planTransformer(const Config& config, DownloadPlan& plan,
                                                const std::string& key, bool withWeights = true);

void planVideoCodec(const Config& config, DownloadPlan& plan);

/// With its tokenizer. `section` is model or teacher.
void planTextEncoder(const Config& config, DownloadPlan& plan, const std::string& section);

}  // namespace reelsmith
