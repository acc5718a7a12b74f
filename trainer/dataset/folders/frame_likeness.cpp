#include "trainer/dataset/folders/frame_likeness.h"

#include <numeric>

#include "trainer/base/errors.h"
#include "trainer/media/decode/video_reader.h"

namespace reelsmith {
namespace {

constexpr Size thumbnailSize{16, 16};
constexpr size_t runLength = 4;  // pictures, so that animation which holds each for three frames moves in one
constexpr size_t maxRuns = 8;

// Mean differences between thumbnails, in levels of 255.
constexpr double unmovingDifference = 3;
constexpr double closeDifference = 12;
constexpr double fastDifference = 35;
constexpr double unrelatedDifference = 45;

double meanDifference(const Frames& first, const Frames& second) {
    const int sum = std::transform_reduce(first.rgb.begin(), first.rgb.end(), second.rgb.begin(), 0,
                                          std::plus(), [](int a, int b) { return std::abs(a - b); });
    return sum / static_cast<double>(first.rgb.size());
}

std::vector<Frames> readRun(std::span<const fs::path> pictures) {
    std::vector<Frames> run;
    for (const fs::path& picture : pictures.first(std::min(runLength, pictures.size()))) {
        try {
            run.push_back(readImages({&picture, 1}, Framing{thumbnailSize, thumbnailSize}));
        } catch (const BadInput&) {
            continue;  // the probe reports it
        }
    }
    return run;
}

/// A video drifts: its next frame is nearer than a later one. Photos are all about as far from each other,
/// even those with one subject and backdrop.
bool isContinuous(const std::vector<Frames>& run, bool needsDrift) {
    if (run.size() < 2) return true;
    double step = 0;
    for (size_t i = 1; i < run.size(); ++i) step += meanDifference(run[i - 1], run[i]);
    step /= static_cast<double>(run.size() - 1);
    if (!needsDrift) return step < unrelatedDifference;
    if (run.size() == 2) return step < closeDifference;
    return step < unmovingDifference ||
           (step < fastDifference && meanDifference(run.front(), run.back()) > 1.25 * step);
}

}  // namespace

bool lookLikeFrames(std::span<const fs::path> pictures, bool areNamedAsOne) {
    const size_t runs = std::clamp<size_t>(pictures.size() / 2, 1, maxRuns);
    const size_t lastStart = pictures.size() - std::min(runLength, pictures.size());
    // A majority, since a video has cuts. It stops when that is settled.
    size_t continuous = 0;
    for (size_t run = 0; 2 * continuous <= runs; ++run) {
        if (2 * (continuous + runs - run) <= runs) return false;
        const size_t start = lastStart * run / std::max<size_t>(runs - 1, 1);
        continuous += isContinuous(readRun(pictures.subspan(start)), !areNamedAsOne) ? 1 : 0;
    }
    return true;
}

}  // namespace reelsmith
