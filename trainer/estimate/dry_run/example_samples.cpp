#include "trainer/estimate/dry_run/example_samples.h"

#include "trainer/base/stopwatch.h"
#include "trainer/dataloader/broken_clips.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

std::map<int, ExampleSample> loadExampleSamples(const Subset& clips) {
    constexpr int maxAttempts = 5;
    const std::map<int, int64_t> sizes = clips.bucketSizes();
    double epoch = 0;
    for (const auto& entry : sizes) epoch += static_cast<double>(entry.second);

    std::map<int, ExampleSample> examples;
    std::map<int, int64_t> attempts;
    for (const int64_t index : clips.members) {
        const int bucket = clips.source->bucket(index);
        if (examples.contains(bucket)) continue;
        try {
            const Stopwatch watch;
            Sample sample{loadWholePart({index}, *clips.source), clips.source->drawCaption({index}),
                          clips.source->name(index)};
            examples[bucket] = {
                {index}, std::move(sample), static_cast<double>(sizes.at(bucket)) / epoch, watch.seconds()};
        } catch (const BrokenClip&) {
            if (++attempts[bucket] == maxAttempts) throw;
        }
    }
    if (examples.empty()) throw BadInput("no clip can be read");
    return examples;
}

}  // namespace reelsmith
