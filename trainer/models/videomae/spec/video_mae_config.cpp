#include "trainer/models/videomae/spec/video_mae_config.h"

#include <stdexcept>
#include <string>

namespace reelsmith {

VideoMaeConfig VideoMaeConfig::named(std::string_view size) {
    if (size == "small") return {{384, 12, 6}, {192, 4, 3}};
    if (size == "base") return {{768, 12, 12}, {384, 4, 6}};
    if (size == "large") return {{1024, 24, 16}, {512, 4, 8}};
    if (size == "huge") return {{1280, 32, 16}, {512, 4, 8}};
    if (size == "giant") return {{1408, 40, 16, 6144}, {512, 4, 8, 2234}, 14};
    throw std::logic_error("no VideoMAE is called " + std::string(size));
}

}  // namespace reelsmith
