#pragma once

#include <optional>

#include "trainer/run/run_folder.h"

namespace reelsmith {

/// One line of metrics.jsonl: an optimizer update.
struct MetricsRow {
    int64_t step = 0;
    std::vector<std::pair<std::string, double>> values;

    /// NaN if the row has no such value.
    double operator[](std::string_view name) const;

    /// Nothing for a damaged line.
    static std::optional<MetricsRow> parse(const std::string& line);
};

std::vector<MetricsRow> readMetrics(const RunFolder& folder);

class MetricsWriter {
public:
    /// Truncates the rows after `step`, which the resumed run writes again.
    MetricsWriter(const RunFolder& folder, int64_t step);

    void append(const MetricsRow& row) const;
    /// Call before publishing a checkpoint, so that it is never ahead of the metrics.
    void sync() const { file_.sync(); }

private:
    File file_;
};

}  // namespace reelsmith
