#pragma once

#include <stop_token>

#include "trainer/base/io/files.h"
#include "trainer/run/metrics/metric_table.h"

namespace reelsmith {

/// Follows a metrics.jsonl that an engine appends to.
class MetricTail {
public:
    explicit MetricTail(fs::path file) : file_(std::move(file)) {}

    /// The rows added since the last call. An incomplete last line is left for the next.
    MetricTable read(const std::stop_token& stop = {});
    /// Whether the file is now shorter than what has been read of it.
    bool hasShrunk() const;

    /// How many complete lines failed to parse.
    int64_t damagedLines() const { return damaged_; }
    bool endsInMidLine() const { return unfinished_; }

private:
    fs::path file_;
    size_t offset_ = 0;
    int64_t damaged_ = 0;
    bool unfinished_ = false;
};

}  // namespace reelsmith
