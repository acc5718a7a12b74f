#include "trainer/run/metrics/metrics_csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/run/metrics/metric_tail.h"
#include "trainer/run/metrics/metrics.h"

namespace reelsmith {
namespace {

std::vector<std::string> metricNames(const std::vector<RunFolder>& runs) {
    std::vector<std::string> names;
    for (const RunFolder& run : runs) {
        run.expectRun();
        const MetricTable table = MetricTail(run.metrics()).read();
        for (const MetricColumn& column : table.columns()) {
            if (std::ranges::find(names, column.name()) == names.end()) names.push_back(column.name());
        }
    }
    return names;
}

}  // namespace

std::string escapeCsvCell(std::string_view text) {
    std::string cell(text);
    const size_t first = cell.find_first_not_of(" \t\r\n");
    if (first != std::string::npos &&
        (first > 0 || std::string_view("=+-@").find(cell[first]) != std::string::npos))
        cell.insert(0, "'");
    // Some spreadsheets also split at semicolons and tabs.
    if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return cell;
    return '"' + replaceAll(cell, "\"", "\"\"") + '"';
}

void writeMetricsCsv(const fs::path& file, const std::vector<RunFolder>& runs, const std::stop_token& stop) {
    const std::vector<std::string> names = metricNames(runs);
    std::string csv = runs.size() > 1 ? "run,step" : "step";
    for (const std::string& name : names) csv += "," + escapeCsvCell(name);
    csv += '\n';
    for (const RunFolder& run : runs) {
        const std::string lead = runs.size() > 1 ? escapeCsvCell(run.root().filename().string()) + "," : "";
        std::ifstream lines(run.metrics(), std::ios::binary);
        for (std::string line; std::getline(lines, line);) {
            if (stop.stop_requested()) return;
            const auto row = MetricsRow::parse(line);
            if (!row) continue;
            csv += lead + std::to_string(row->step);
            for (const std::string& name : names) {
                csv += ',';
                if (const double value = (*row)[name]; std::isfinite(value)) csv += fmt::format("{}", value);
            }
            csv += '\n';
        }
    }
    writeAtomically(file, csv);
}

}  // namespace reelsmith
