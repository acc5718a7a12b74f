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

/// Live plots of several runs, above a table of the settings in which they differ.
class ComparePage : public QWidget {
    Q_OBJECT
public:
    explicit ComparePage(const RunMonitor* monitor, Navigator* navigator, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Entry {
        RunMonitor monitor;
        AsyncTask settingsTask;
        SettingTexts settings;
        /// The engine's generation, and whether it was starting and active, when `settings` were read.
        std::tuple<int64_t, bool, bool> phase{-1, false, false};
        size_t color = 0;
    };

    QWidget* makeTableCard();
    void onCheckedChanged();
    void add(const fs::path& folder);
    void readSettings(Entry& run);
    QString nameOf(const Entry& run) const;
    void display();

    Navigator* navigator_;
    RunPicker* picker_;
    QStackedWidget* body_;
    RunPlots* plots_;
    RunTable* table_;
    QLabel* differences_;
    std::list<Entry> runs_;
    QTimer redrawTimer_;  ///< coalesces the updates of all runs into one redraw
};

}  // namespace reelsmith
