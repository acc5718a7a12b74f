#include "widgets/plot/trace.h"

namespace reelsmith {
namespace {

constexpr size_t pixelsPerLinePoint = 2;

/// Calls `visit(first, end)` for bins of `size` rows. Bins start at multiples of `size`, so that they keep
/// their rows as the view moves.
template <typename Visit>
void forEachBin(size_t first, size_t end, size_t size, const Visit& visit) {
    for (size_t from = first - first % size; from < end; from += size)
        visit(from, std::min(from + size, end));
}

/// The nearest row at or before `row` that has a value, if any.
std::optional<size_t> lastValidRow(const MetricColumn& column, size_t row) {
    for (size_t end = std::min(row + 1, column.size()); end > 0; --end) {
        if (!std::isnan(column[end - 1])) return end - 1;
    }
    return std::nullopt;
}

std::optional<size_t> firstValidRow(const MetricColumn& column, size_t row) {
    for (; row < column.size(); ++row) {
        if (!std::isnan(column[row])) return row;
    }
    return std::nullopt;
}

}  // namespace

TraceGeometry traceGeometry(const Trace& trace, const Viewport& view, int smoothing) {
    const MetricColumn* column = trace.table->find(trace.metric);
    if (column == nullptr) return {};
    const auto stepAt = [&](size_t row) { return static_cast<double>(trace.table->steps()[row]); };
    const size_t inside = trace.table->lowerBound(view.first);
    const size_t beyond = trace.table->lowerBound(std::floor(view.last) + 1);
    // One point more on each side, so that lines reach the edges.
    const size_t first = inside == 0 ? 0 : lastValidRow(*column, inside - 1).value_or(inside);
    const size_t end = std::min(firstValidRow(*column, beyond).value_or(beyond) + 1, column->size());
    if (first >= end) return {};
    const double rowsPerStep = static_cast<double>(end - first) / (stepAt(end - 1) - stepAt(first) + 1);
    const auto perPixel =
        static_cast<size_t>(std::max(1.0, rowsPerStep * (view.last - view.first) / view.pixels));

    TraceGeometry outline{.extent = column->summarise(inside, beyond)};
    if (outline.extent.count == 0 && first < inside && end > beyond)
        outline.extent = column->summarise(first, end);
    const bool noisy = trace.style == Trace::Style::Noisy;
    std::optional<QPointF> previous;
    forEachBin(first, noisy ? end : 0, perPixel, [&](size_t from, size_t to) {
        const MetricSummary part = column->summarise(from, to);
        if (part.count == 0) return;
        const QPointF top(stepAt((from + to) / 2), part.max);
        if (part.count > 1) {  // lone values, as of an occasional metric, are joined instead
            // Each reaches the one before, or a steep stretch would fall apart into dashes.
            const double least = view.logarithmic ? std::min(part.minPositive, part.max) : part.min;
            const double joint = previous ? previous->y() : part.mean();
            outline.raw << QLineF(top.x(), std::min(least, joint), top.x(), std::max(top.y(), joint));
        } else if (previous) {
            outline.raw << QLineF(*previous, top);
        }
        previous = QPointF(top.x(), (*column)[lastValidRow(*column, to - 1).value_or(from)]);
    });

    const size_t perPoint = perPixel == 1 ? 1 : pixelsPerLinePoint * perPixel;
    forEachBin(first, end, perPoint, [&](size_t from, size_t to) {
        const MetricSummary part = column->summarise(from, to);
        if (part.count == 0) return;
        const size_t row = part.count < std::ssize(trace.table->steps().subspan(from, to - from))
                               ? firstValidRow(*column, from).value_or(from)
                               : (from + to) / 2;
        outline.line << QPointF(
            stepAt(row),
            noisy ? column->smoothed(row, std::max<size_t>(smoothing, perPoint)) : (*column)[row]);
    });
    return outline;
}

std::optional<TracePoint> nearestPoint(const Trace& trace, double step, int smoothing) {
    const MetricColumn* column = trace.table->find(trace.metric);
    if (column == nullptr) return std::nullopt;
    const std::span steps = trace.table->steps();
    const size_t from = trace.table->lowerBound(step);
    const auto distance = [&](std::optional<size_t> row) {
        return row ? std::abs(static_cast<double>(steps[*row]) - step) : INFINITY;
    };
    const auto before = from == 0 ? std::nullopt : lastValidRow(*column, from - 1);
    const auto after = firstValidRow(*column, from);
    const auto row = !after || distance(before) < distance(after) ? before : after;
    if (!row) return std::nullopt;
    const bool noisy = trace.style == Trace::Style::Noisy;
    return TracePoint{steps[*row], (*column)[*row], column->smoothed(*row, noisy ? smoothing : 1)};
}

}  // namespace reelsmith
