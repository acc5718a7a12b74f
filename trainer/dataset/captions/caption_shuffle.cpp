#include "trainer/dataset/captions/caption_shuffle.h"

#include <fmt/ranges.h>

#include "trainer/base/seed.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

/// The comma in "1,000" separates nothing.
std::vector<std::string> partsOfCaption(std::string_view caption) {
    const auto isDigitAt = [&](size_t i) {
        return i < caption.size() && caption[i] >= '0' && caption[i] <= '9';
    };
    std::vector<std::string> parts;
    for (size_t start = 0, end = 0; end <= caption.size(); ++end) {
        if (end < caption.size() && (caption[end] != ',' || (isDigitAt(end - 1) && isDigitAt(end + 1))))
            continue;
        parts.push_back(trimmed(caption.substr(start, end - start)));
        start = end + 1;
    }
    std::erase(parts, "");
    return parts;
}

}  // namespace

CaptionShuffle CaptionShuffle::from(const Config& config) {
    return {config.valueOr<bool>("data.shuffle_caption"), config.valueOr<int64_t>("data.keep_tokens"),
            TriggerWord::from(config)};
}

std::string CaptionShuffle::apply(std::string caption, int64_t order) const {
    if (!isEnabled) return caption;
    std::vector<std::string> parts = partsOfCaption(caption);
    // A trigger word may itself have commas, and then leads with as many parts.
    const std::vector<std::string> triggerParts = partsOfCaption(trigger.word);
    int64_t leading = !parts.empty() && trigger.occursIn(parts.front()) ? 1 : 0;
    if (std::ranges::mismatch(triggerParts, parts).in1 == triggerParts.end())
        leading = std::max(leading, std::ssize(triggerParts));
    const int64_t kept = std::max(keptParts, leading);
    if (std::ssize(parts) < kept + 2) return caption;
    const Seed seed = Seed(order) / caption;
    for (int64_t i = std::ssize(parts) - 1; i > kept; --i)
        std::swap(parts[i], parts[kept + (seed / i).randint(i - kept + 1)]);
    return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace reelsmith
