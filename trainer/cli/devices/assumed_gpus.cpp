#include "trainer/cli/devices/assumed_gpus.h"

#include <regex>

#include "trainer/base/text/strings.h"
#include "trainer/jobs/host/device_choice.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {

AssumedGpus AssumedGpus::parse(const std::string& text) {
    static const std::regex form(
        R"((?:([1-9]\d{0,3}) *(?:x|×|\*) *)?([1-9]\d{0,2}(?:\.\d{1,3})?) *(?:gi?b?)?)");
    const std::string plain = asciiLower(trimmed(text));
    std::smatch match;
    if (plain.size() > 32 || !std::regex_match(plain, match, form))
        throw BadInput("--gpu: expected a card's memory, such as 24GB or 8x80GB, but found \"{}\"", text);
    return {match[1].matched ? std::optional(std::stoi(match[1])) : std::nullopt, std::stod(match[2])};
}

Job AssumedGpus::jobFor(const Config& config, Log& log) const {
    constexpr int maxGpusPerNode = 8;
    const TextList& named = config.list("devices");
    const int ranks =
        count.value_or(isAuto(named) || !mayUseGpus(config) ? 1 : static_cast<int>(named.size()));
    return {config.with("devices", TextList{"cuda"}),
            makeRecipe,
            log,
            {.size = ranks, .localSize = std::min(ranks, maxGpusPerNode)},
            fmt::format("{} GB GPU", gigabytes)};
}

DeviceCapacity AssumedGpus::capacity() const {
    return {.bytes = static_cast<int64_t>(std::ldexp(gigabytes, 30)),
            .device = fmt::format("a card of {} GB", gigabytes),
            .isAssumed = true};
}

}  // namespace reelsmith
