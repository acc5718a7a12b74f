#include "trainer/recipes/common/previews/examples.h"

#include "trainer/dataloader/broken_clips.h"
#include "trainer/dataloader/clip_source.h"

namespace reelsmith {

std::pair<int64_t, NamedTensors> loadExample(const Subset& clips, int64_t number, Seed seed) {
    for (int64_t tried = 0;; ++tried) {
        const int64_t index = clips.members[(number + tried) % std::ssize(clips.members)];
        try {
            return {index, loadWholePart({index, seed}, *clips.source)};
        } catch (const BrokenClip&) {
            if (tried + 1 == std::ssize(clips.members)) throw;
        }
    }
}

}  // namespace reelsmith
