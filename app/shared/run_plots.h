#pragma once

#include "app/core/navigator.h"
#include "app/core/run_monitor.h"
#include "widgets/plot/plot_board.h"

namespace reelsmith {

/// The plots of monitored runs, with export. Their state is saved in the preferences under `name`.
class RunPlots : public PlotBoard {
    Q_OBJECT
public:
    struct Source {
        const RunMonitor* monitor;
        QString name;
        std::optional<theme::Color> color;
    };

    RunPlots(const QString& name, Navigator* navigator, QWidget* parent = nullptr);

    /// Call it again when the runs have new metrics.
    void display(const QList<Source>& sources);

private:
    fs::path suggestion(const char* extension) const;
    void savePng();
    void saveCsv();

    Navigator* navigator_;
    std::vector<RunFolder> folders_;
};

}  // namespace reelsmith
