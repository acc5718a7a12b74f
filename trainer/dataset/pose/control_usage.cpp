#include "trainer/dataset/pose/control_usage.h"

#include <algorithm>

namespace reelsmith {

std::string controlUsageKey(size_t control) {
    return fmt::format("sample.trained_{}", controlNames.at(control));
}

Config withControlUsage(Config config, const ClipDataset& clips, std::span<const int64_t> members) {
    for (const size_t control : optionalControls) {
        const int64_t lacking = std::ranges::count_if(members, [&](int64_t index) {
            return clips.scanned(index).tracks->controls.at(control).isAbsent();
        });
        const std::string usage = lacking == 0                    ? "always"
                                  : lacking < std::ssize(members) ? "sometimes"
                                                                  : "never";
        config = config.with(controlUsageKey(control), usage);
    }
    return config;
}

bool matchesControlUsage(std::string_view usage, bool isPresent) {
    return usage != (isPresent ? "never" : "always");
}

bool matchesControlUsage(const Config& config, const ClipTracks& tracks) {
    return std::ranges::all_of(optionalControls, [&](size_t control) {
        return matchesControlUsage(config.text(controlUsageKey(control)),
                                   !tracks.controls.at(control).isAbsent());
    });
}

}  // namespace reelsmith
