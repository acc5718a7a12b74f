#pragma once

#include <QPointF>

#include <functional>
#include <optional>
#include <vector>

class QPainter;

namespace reelsmith {

/// The steps that have previews or checkpoints, as two rows of marks above a plot.
struct StepMarks {
    enum class Kind : uint8_t { Preview, Checkpoint };
    struct Mark {
        Kind kind;
        int64_t step;
    };
    /// A step's x coordinate, or nullopt if it is out of view.
    using StepToPixel = std::function<std::optional<double>(int64_t)>;

    static constexpr int height = 24;

    std::vector<int64_t> previews;
    std::vector<int64_t> checkpoints;
    int64_t playing = -1;  ///< the step whose previews are playing

    bool operator==(const StepMarks&) const = default;

    static QPointF center(Kind kind, double x) { return {x, kind == Kind::Preview ? 17.0 : 6.0}; }
    static void paintOne(QPainter& painter, Kind kind, QPointF center);
    void paint(QPainter& painter, const StepToPixel& toPixel) const;
    std::optional<Mark> at(QPointF point, const StepToPixel& toPixel) const;
};

}  // namespace reelsmith
