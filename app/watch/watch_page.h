#pragma once

#include <QWidget>

#include "app/session.h"

namespace reelsmith {

class MetricPlot;
class PreviewPlayer;
class RunSummary;

/// All that is shown of a run: progress, plots, previews and log.
class WatchPage : public QWidget {
    Q_OBJECT
public:
    explicit WatchPage(Session* session, QWidget* parent = nullptr);

    /// `checking` is what a check that is under way last said.
    /// `planned` is the number of steps that a run would have, shown while there is none.
    void display(const std::optional<QString>& checking, int64_t planned);

private:
    QWidget* makePlots();

    RunMonitor* monitor_;
    RunSummary* summary_;
    PreviewPlayer* player_;
    QList<MetricPlot*> plots_;
};

}  // namespace reelsmith
