#pragma once

#include <QWidget>

#include <list>

#include "app/core/navigator.h"
#include "app/core/run_monitor.h"
#include "app/pages/compare/run_table.h"

class QLabel;
class QStackedWidget;

namespace reelsmith {

class RunPicker;

/// Several runs in the same plots, live, over a table of what sets them apart.
class ComparePage : public QWidget {
    Q_OBJECT
public:
    explicit ComparePage(const RunMonitor* monitor, Navigator* navigator, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Compared {
        RunMonitor monitor;
        AsyncTask reading;
        SettingTexts settings;
        /// When those were read: the generation of the engine, and whether it was starting and at work.
        std::tuple<int64_t, bool, bool> phase{-1, false, false};
        size_t colour = 0;
    };

    QWidget* makeTableCard();
    void followTicks();
    void add(const fs::path& folder);
    void readSettings(Compared& run);
    QString nameOf(const Compared& run) const;
    void display();

    Navigator* navigator_;
    RunPicker* picker_;
    QStackedWidget* body_;
    RunPlots* plots_;
    RunTable* table_;
    QLabel* differences_;
    std::list<Compared> runs_;
    QTimer gathering_;  ///< makes one redraw of the news from all runs
};

}  // namespace reelsmith
