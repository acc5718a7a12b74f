#pragma once

#include <QObject>

#include <optional>

namespace reelsmith {

/// What the plots of one board share: the steps in view, the step under the cursor, and the smoothing.
class PlotLink : public QObject {
    Q_OBJECT
public:
    struct Steps {
        double first = 0;
        double last = 1;
        bool operator==(const Steps&) const = default;
    };

    using QObject::QObject;

    Steps shown() const { return zoom_.value_or(whole_); }
    bool isZoomed() const { return zoom_.has_value(); }
    std::optional<double> cursor() const { return cursor_; }
    /// In steps.
    int smoothing() const { return smoothing_; }

    /// Sets the range of steps from the run's progress, and redraws every plot.
    void setProgress(int64_t reached, int64_t planned);
    /// Kept within the run, and to at least a few steps.
    void zoomTo(Steps steps);
    /// A factor below 1 zooms in. `pivot` stays where it is.
    void zoomBy(double factor, double pivot);
    void moveBy(double steps) { zoomTo({shown().first + steps, shown().last + steps}); }
    void showAll() { zoomTo(whole_); }
    void setCursor(std::optional<double> step);
    void setSmoothing(int steps);

Q_SIGNALS:
    void viewChanged();
    void cursorMoved();

private:
    Steps whole_;
    std::optional<Steps> zoom_;
    std::optional<double> cursor_;
    int smoothing_ = 1;
};

}  // namespace reelsmith
