#pragma once

#include "trainer/engine/encodings.h"
#include "trainer/parallel/group.h"
#include "trainer/run/previews.h"

namespace reelsmith {

using VideoSource = std::function<void(const PreviewSink&)>;

/// Writes what `source` gives into an existing folder, as MP4 files with an index.
std::vector<PreviewEntry> writeVideos(const fs::path& folder, const Config& config,
                                      const VideoSource& source);

/// Likewise, but the folder appears whole, in the place of any that was there.
void replaceVideos(const fs::path& folder, const Config& config, const VideoSource& source);

/// This rank's share of the recipe's previews, in the job's precision. `mayStop` is called often, and may
/// throw.
void renderPreviews(const Recipe& recipe, const Compute& compute, Encodings& encodings,
                    const Examples& examples, const PreviewSink& sink, const std::function<void()>& mayStop);

using Videos = std::vector<std::pair<std::string, Frames>>;

/// On rank 0 those of all ranks, in their order; on the others nothing.
Videos collectVideos(Videos own, const Group& ranks);

}  // namespace reelsmith
