#include "trainer/run/metrics/metrics.h"

#include <fcntl.h>

#include <cmath>

#include "trainer/base/io/line_tail.h"
#include "trainer/base/json.h"
#include "trainer/run/metrics/metrics_parser.h"

namespace reelsmith {

double MetricsRow::operator[](std::string_view name) const {
    for (const auto& [key, value] : values) {
        if (key == name) return value;
    }
    return NAN;
}

std::optional<MetricsRow> MetricsRow::parse(const std::string& line) {
    MetricsParser parser;
    if (!parser.parse(line)) return std::nullopt;
    return MetricsRow{parser.step(), {parser.values().begin(), parser.values().end()}};
}

std::vector<MetricsRow> readMetrics(const RunFolder& folder) {
    std::vector<MetricsRow> rows;
    for (const auto& line : LineTail(folder.metrics()).read()) {
        if (auto row = MetricsRow::parse(line)) rows.push_back(*std::move(row));
    }
    return rows;
}

MetricsWriter::MetricsWriter(const RunFolder& folder, int64_t step)
    : file_(folder.metrics(), O_WRONLY | O_CREAT | O_APPEND) {
    size_t kept = 0;
    for (const auto& line : LineTail(folder.metrics()).read()) {
        if (const auto row = MetricsRow::parse(line); row && row->step > step) break;
        kept += line.size() + 1;
    }
    fs::resize_file(folder.metrics(), kept);
}

void MetricsWriter::append(const MetricsRow& row) const {
    Json json{{"step", row.step}};
    for (const auto& [name, value] : row.values) json[name] = value;
    file_.append(dumpJson(json) + "\n");
}

}  // namespace reelsmith
