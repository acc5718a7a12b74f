#include "trainer/run/metrics/metric_tail.h"

#include <charconv>
#include <fstream>

#include "trainer/run/metrics/metrics.h"

namespace reelsmith {
namespace {

constexpr size_t chunkBytes = size_t{1} << 18U;

/// Reads lines as the engine writes them, {"step":1,"loss":0.5}, some twenty times as fast as a JSON parser.
/// Any other line goes to one.
class RowReader {
public:
    /// False for a damaged line.
    bool add(std::string_view line, MetricTable& table) {
        if (scan(line)) {
            table.beginRow(step_);
            for (const auto& [name, value] : values_) table.set(name, value);
            return true;
        }
        const auto row = MetricsRow::parse(std::string(line));
        if (!row) return line.find_first_not_of(" \t\r") == std::string_view::npos;
        table.beginRow(row->step);
        for (const auto& [name, value] : row->values) table.set(name, value);
        return true;
    }

private:
    static bool take(std::string_view& text, std::string_view expected) {
        if (!text.starts_with(expected)) return false;
        text.remove_prefix(expected.size());
        return true;
    }

    template <typename Number>
    static bool takeNumber(std::string_view& text, Number& number) {
        const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
        text.remove_prefix(end - text.begin());
        return error == std::errc();
    }

    bool scan(std::string_view text) {
        values_.clear();
        if (text.find('\\') != std::string_view::npos || !take(text, "{\"step\":") ||
            !takeNumber(text, step_))
            return false;
        while (take(text, ",\"")) {
            auto& [name, value] = values_.emplace_back(text.substr(0, text.find('"')), 0);
            text.remove_prefix(name.size());
            if (!take(text, "\":") || !takeNumber(text, value)) return false;
        }
        return text == "}";
    }

    int64_t step_ = 0;
    std::vector<std::pair<std::string_view, double>> values_;
};

}  // namespace

MetricTable MetricTail::read(const std::stop_token& stop) {
    // Opened anew each time: NFS refreshes a file on open.
    std::ifstream stream(file_, std::ios::binary | std::ios::ate);
    const auto size = static_cast<size_t>(std::max<std::streamoff>(stream.tellg(), 0));
    stream.seekg(static_cast<std::streamoff>(offset_));
    MetricTable table;
    RowReader rows;
    std::string text;
    for (bool first = true; offset_ + text.size() < size && stream && !stop.stop_requested(); first = false) {
        const size_t kept = text.size();
        text.resize(std::min(kept + chunkBytes, size - offset_));
        stream.read(text.data() + kept, static_cast<std::streamsize>(text.size() - kept));
        text.resize(kept + stream.gcount());
        size_t start = 0;
        for (size_t end = text.find('\n', kept); end != std::string::npos; end = text.find('\n', start)) {
            if (!rows.add(std::string_view(text).substr(start, end - start), table)) ++damaged_;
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
