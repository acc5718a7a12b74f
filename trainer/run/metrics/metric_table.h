#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace reelsmith {

/// Statistics of the finite values in a range of rows.
struct MetricSummary {
    float min = INFINITY;
    float minPositive = INFINITY;  ///< for logarithmic axes
    float max = -INFINITY;
    int32_t count = 0;
    double sum = 0;

    void add(float value);
    void add(const MetricSummary& other);
    double mean() const { return sum / count; }
};

/// One metric in every row, as NaN where a row lacks it. Single precision is enough to draw, and halves
/// the memory of a long run.
class MetricColumn {
public:
    explicit MetricColumn(std::string name) : name_(std::move(name)) {}

    const std::string& name() const { return name_; }
    float operator[](size_t row) const { return row < values_.size() ? values_[row] : NAN; }
    /// Statistics of the rows [first, end), mostly from precomputed blocks.
    MetricSummary summarise(size_t first, size_t end) const;
    /// A centered moving average of about `window` rows, which unlike a trailing one does not lag.
    double smoothed(size_t row, size_t window) const;
    /// The rows up to the last that has this metric.
    size_t size() const { return values_.size(); }

    /// Rows must come in order.
    void set(size_t row, float value);
    void truncate(size_t rows);
    void reserve(size_t rows) { values_.reserve(rows); }

private:
    static constexpr size_t blockRows = 64;

    std::string name_;
    std::vector<float> values_;
    std::vector<MetricSummary> blocks_;
};

/// A run's metrics by column, so that any range of a million steps can be drawn quickly.
class MetricTable {
public:
    /// Ascending.
    std::span<const int64_t> steps() const { return steps_; }
    std::span<const MetricColumn> columns() const { return columns_; }
    /// Null if no row has had this metric.
    const MetricColumn* find(std::string_view name) const;
    /// The first row whose step is at least `step`.
    size_t lowerBound(double step) const;

    /// Drops any rows from `step` on, as when a run resumes from an earlier checkpoint.
    void beginRow(int64_t step);
    /// Sets a value in the last row. Non-finite values are ignored.
    void set(std::string_view name, double value);
    void append(MetricTable later);
    void reserve(size_t rows);

private:
    MetricColumn& column(std::string_view name);

    std::vector<int64_t> steps_;
    std::vector<MetricColumn> columns_;
    size_t nextColumn_ = 0;  ///< a guess, since rows mostly have their metrics in one order
};

}  // namespace reelsmith
