#include "trainer/dataset/scan/scan_progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

constexpr int64_t partsOfFile = 1000;
constexpr auto progressLineEvery = std::chrono::seconds(5);

}  // namespace

std::optional<double> scanFraction(double examined, int64_t foundSoFar) {
    if (foundSoFar < 1 || std::cmp_greater_equal(foundSoFar, 2 * scanBatchSize)) return std::nullopt;
    return std::min(1.0, examined / static_cast<double>(foundSoFar));
}

std::string describeScanProgress(double examined, int64_t foundSoFar) {
    const auto fraction = scanFraction(examined, foundSoFar);
    return fmt::format("{} of {} {}", formatCount(static_cast<int64_t>(examined)),
                       pluralize(foundSoFar, "file"),
                       fraction ? fmt::format("({}%)", static_cast<int>(100 * *fraction)) : "found so far");
}

void ScanProgress::follow(const std::function<bool(const ProbeProgress&)>& examine) {
    advance(0);
    int64_t counted = 0;
    // A clip with controls is several files, so its fraction starts again.
    const bool isFile = examine([&](double fraction) {
        const int64_t parts = std::max(counted, static_cast<int64_t>(fraction * (partsOfFile - 1)));
        advance(parts - std::exchange(counted, parts));
    });
    if (!isFile) --found_;
    advance((isFile ? partsOfFile : 0) - counted);
}

void ScanProgress::advance(int64_t parts) {
    const double examined = static_cast<double>(examinedParts_ += parts) / partsOfFile;
    if (callback_) callback_(examined, found_);
    const Clock::time_point now = Clock::now();
    Clock::time_point due = nextLine_;
    if (now >= due && found_ > 0 && nextLine_.compare_exchange_strong(due, now + progressLineEvery))
        log_->info("Scanning: " + describeScanProgress(examined, found_));
}

}  // namespace reelsmith
