#include "trainer/estimate/dry_run/example_samples.h"

#include "trainer/base/stopwatch.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

std::map<int, ExampleSample> loadExampleSamples(const Subset& clips) {
    constexpr int mostTries = 5;
    const std::map<int, int64_t> sizes = clips.bucketSizes();
    double epoch = 0;
    for (const auto& entry : sizes) epoch += static_cast<double>(entry.second);

    std::map<int, ExampleSample> specimens;
    std::map<int, int64_t> tries;
    for (const int64_t index : clips.members) {
        const int bucket = clips.source->bucket(index);
        if (specimens.contains(bucket)) continue;
        try {
            const Stopwatch watch;
            Sample sample{clips.source->load({index}), clips.source->caption(index),
                          clips.source->name(index)};
            specimens[bucket] = {
                {index}, std::move(sample), static_cast<double>(sizes.at(bucket)) / epoch, watch.seconds()};
        } catch (const BrokenClip&) {
            if (++tries[bucket] == mostTries) throw;
        }
    }
    if (specimens.empty()) throw BadInput("no clip can be read");
    return specimens;
}

}  // namespace reelsmith
