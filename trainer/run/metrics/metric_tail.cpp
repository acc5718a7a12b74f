#include "trainer/run/metrics/metric_tail.h"

#include <fstream>

#include "trainer/base/text/strings.h"
#include "trainer/run/metrics/metrics_parser.h"

namespace reelsmith {
namespace {

constexpr size_t chunkBytes = size_t{1} << 18U;

}  // namespace

MetricTable MetricTail::read(const std::stop_token& stop) {
    // Opened anew each time: NFS refreshes a file on open.
    std::ifstream stream(file_, std::ios::binary | std::ios::ate);
    const auto size = static_cast<size_t>(std::max<std::streamoff>(stream.tellg(), 0));
    stream.seekg(static_cast<std::streamoff>(offset_));
    MetricTable table;
    MetricsParser parser;
    std::string text;
    for (bool first = true; offset_ + text.size() < size && stream && !stop.stop_requested(); first = false) {
        const size_t kept = text.size();
        text.resize(std::min(kept + chunkBytes, size - offset_));
        stream.read(text.data() + kept, static_cast<std::streamsize>(text.size() - kept));
        text.resize(kept + stream.gcount());
        size_t start = 0;
        for (size_t end = text.find('\n', kept); end != std::string::npos; end = text.find('\n', start)) {
            const std::string_view line = std::string_view(text).substr(start, end - start);
            if (parser.parse(line)) {
                table.beginRow(parser.step());
                for (const auto& [name, value] : parser.values()) table.set(name, value);
            } else if (!trimmedView(line).empty()) {
                ++damaged_;
            }
            start = end + 1;
        }
        // Reserve extra, so that a growing run does not reallocate at once.
        if (first && start > 0 && size - offset_ > chunkBytes)
            table.reserve(table.steps().size() * (size - offset_) / start * 5 / 4);
        offset_ += start;
        text.erase(0, start);
    }
    unfinished_ = !text.empty();
    return table;
}

bool MetricTail::hasShrunk() const {
    std::error_code gone;
    return fs::file_size(file_, gone) < offset_;
}

}  // namespace reelsmith
