#include "trainer/dataset/control_use.h"

#include <algorithm>

namespace reelsmith {

std::string controlUseKey(size_t control) {
    return fmt::format("sample.trained_{}", controlNames.at(control));
}

Config withControlUse(Config config, const ClipDataset& clips, std::span<const int64_t> members) {
    for (const size_t control : optionalControls) {
        const int64_t lacking = std::ranges::count_if(members, [&](int64_t index) {
            return clips.scanned(index).tracks->controls.at(control).isAbsent();
        });
        const std::string use = lacking == 0                    ? "always"
                                : lacking < std::ssize(members) ? "sometimes"
                                                                : "never";
        config = config.with(controlUseKey(control), use);
    }
    return config;
}

bool suitsControlUse(std::string_view use, bool isPresent) {
    return use != (isPresent ? "never" : "always");
}

bool suitsControlUse(const Config& config, const ClipTracks& tracks) {
    return std::ranges::all_of(optionalControls, [&](size_t control) {
        return suitsControlUse(config.text(controlUseKey(control)), !tracks.controls.at(control).isAbsent());
    });
}

}  // namespace reelsmith
