#include "trainer/run/metrics/metric_table.h"

#include <algorithm>

namespace reelsmith {

void MetricSummary::add(float value) {
    if (std::isnan(value)) return;
    min = std::min(min, value);
    if (value > 0) minPositive = std::min(minPositive, value);
    max = std::max(max, value);
    sum += value;
    ++count;
}

void MetricSummary::add(const MetricSummary& other) {
    min = std::min(min, other.min);
    minPositive = std::min(minPositive, other.minPositive);
    max = std::max(max, other.max);
    sum += other.sum;
    count += other.count;
}

MetricSummary MetricColumn::summarise(size_t first, size_t end) const {
    end = std::min(end, values_.size());
    MetricSummary summary;
    for (size_t row = first; row < end;) {
        if (row % blockRows == 0 && row + blockRows <= end) {
            summary.add(blocks_[row / blockRows]);
            row += blockRows;
        } else {
            summary.add(values_[row++]);
        }
    }
    return summary;
}

double MetricColumn::smoothed(size_t row, size_t window) const {
    const size_t half = std::min(window / 2, row);  // narrower at the start, where a loss falls steeply
    return summarise(row - half, row + half + 1).mean();
}

void MetricColumn::set(size_t row, float value) {
    if (row < values_.size()) truncate(row);
    if (row > values_.size()) values_.resize(row, NAN);
    values_.push_back(value);
    if (row / blockRows >= blocks_.size()) blocks_.resize(row / blockRows + 1);
    blocks_.back().add(value);
}

void MetricColumn::truncate(size_t rows) {
    if (rows >= values_.size()) return;
    values_.resize(rows);
    while (!values_.empty() && std::isnan(values_.back())) values_.pop_back();
    const size_t whole = values_.size() / blockRows;
    blocks_.resize(whole);
    if (values_.size() % blockRows != 0) blocks_.push_back(summarise(whole * blockRows, values_.size()));
}

const MetricColumn* MetricTable::find(std::string_view name) const {
    const auto found = std::ranges::find(columns_, name, &MetricColumn::name);
    return found == columns_.end() ? nullptr : &*found;
}

size_t MetricTable::lowerBound(double step) const {
    return std::ranges::lower_bound(steps_, step, {},
                                    [](int64_t each) { return static_cast<double>(each); }) -
           steps_.begin();
}

MetricColumn& MetricTable::column(std::string_view name) {
    if (nextColumn_ >= columns_.size() || columns_[nextColumn_].name() != name) {
        nextColumn_ = std::ranges::find(columns_, name, &MetricColumn::name) - columns_.begin();
        if (nextColumn_ == columns_.size()) columns_.emplace_back(std::string(name));
    }
    return columns_[nextColumn_++];
}

void MetricTable::beginRow(int64_t step) {
    if (!steps_.empty() && step <= steps_.back()) {
        steps_.erase(std::ranges::lower_bound(steps_, step), steps_.end());
        for (MetricColumn& each : columns_) each.truncate(steps_.size());
    }
    steps_.push_back(step);
    nextColumn_ = 0;
}

void MetricTable::set(std::string_view name, double value) {
    if (std::abs(value) <= std::numeric_limits<float>::max())
        column(name).set(steps_.size() - 1, static_cast<float>(value));
}

void MetricTable::append(MetricTable later) {
    if (steps_.empty()) {
        *this = std::move(later);
        return;
    }
    for (size_t row = 0; row < later.steps_.size(); ++row) {
        beginRow(later.steps_[row]);
        for (const MetricColumn& each : later.columns_) set(each.name(), each[row]);
    }
}

void MetricTable::reserve(size_t rows) {
    steps_.reserve(rows);
    for (MetricColumn& each : columns_) each.reserve(rows);
}

}  // namespace reelsmith
