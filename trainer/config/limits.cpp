#include "trainer/config/limits.h"

#include "trainer/base/text/strings.h"

namespace reelsmith {

std::vector<Problem> exceededLimits(const Config& config, int64_t ranks) {
    const auto factor = [&](std::string_view key) { return config.valueOr<int64_t>(key, 1); };
    std::vector<Problem> problems;

    if (const int64_t devices = std::ssize(config.valueOr<TextList>("devices")); devices > maxDevices) {
        problems.push_back(
            config.problem("devices", fmt::format("lists {}, but a machine may have up to {} ranks",
                                                  pluralize(devices, "device"), maxDevices)));
    }

    const int64_t batch = factor("train.batch_size");
    const int64_t accumulate = factor("train.accumulate");
    if (const int64_t global = batch * accumulate * ranks; global > maxGlobalBatch) {
        problems.push_back(config.problem(
            accumulate > batch ? "train.accumulate" : "train.batch_size",
            fmt::format(
                "train.batch_size × train.accumulate{} makes a global batch of {}, but the limit is {}",
                ranks > 1 ? " × " + pluralize(ranks, "rank") : "", formatCount(global),
                formatCount(maxGlobalBatch))));
    }

    const int64_t width = factor("data.width");
    const int64_t height = factor("data.height");
    const int64_t frames = factor("data.frames");
    if (const int64_t clip = width * height * frames; clip * batch > maxBatchPixels) {
        problems.push_back(
            config.problem(clip > maxBatchPixels ? "data.frames" : "train.batch_size",
                           fmt::format("a batch of {} of {}×{}×{} has {} pixels, but the limit is {}",
                                       pluralize(batch, "clip"), width, height, frames,
                                       formatCount(clip * batch), formatCount(maxBatchPixels))));
    }
    return problems;
}

void checkLimits(const Config& config, int64_t ranks) {
    if (auto problems = exceededLimits(config, ranks); !problems.empty())
        throw ConfigError(std::move(problems));
}

}  // namespace reelsmith
