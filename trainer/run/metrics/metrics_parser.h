#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace reelsmith {

/// Parses lines of metrics.jsonl with simdjson, reusing its buffers from line to line.
class MetricsParser {
public:
    using Value = std::pair<std::string_view, double>;

    MetricsParser();
    MetricsParser(const MetricsParser&) = delete;
    MetricsParser& operator=(const MetricsParser&) = delete;
    ~MetricsParser();

    /// False unless `line` is one JSON object with an integer "step".
    bool parse(std::string_view line);

    int64_t step() const { return step_; }
    /// The other numeric fields. Their names are valid until the next parse().
    std::span<const Value> values() const { return values_; }

private:
    struct Buffers;

    std::unique_ptr<Buffers> buffers_;
    int64_t step_ = 0;
    std::vector<Value> values_;
};

}  // namespace reelsmith
