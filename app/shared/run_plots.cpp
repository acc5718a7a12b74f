#include "app/shared/run_plots.h"

#include <QBuffer>

#include "app/core/async/thread_pool.h"
#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "trainer/run/metrics/metrics_csv.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// Not an AsyncTask, since neither a second save nor closing the window may cancel it. Quitting waits for the
/// global pool.
void saveInBackground(QWidget* owner, Navigator* navigator, const fs::path& file,
                      const std::function<void()>& write) {
    navigator->showMessage(QObject::tr("Saving %1…").arg(pathToQt(file)));
    runInThreadPool(QThreadPool::globalInstance(), owner, write, [=](const ErrorMessage& error) {
        navigator->showMessage(
            (error ? QObject::tr("%1 was not saved") : QObject::tr("Saved %1")).arg(pathToQt(file)));
        if (error) showError(owner, QObject::tr("It was not saved"), *error);
    });
}

}  // namespace

RunPlots::RunPlots(const QString& name, Navigator* navigator, QWidget* parent)
    : PlotBoard(parent), navigator_(navigator) {
    setObjectName(name);
    const QString key = "plots/" + name;
    restoreState(preferences::value(key).toMap());
    connect(this, &PlotBoard::stateChanged, this, [this, key] { preferences::setValue(key, saveState()); });
    connect(this, &PlotBoard::pngRequested, this, &RunPlots::savePng);
    connect(this, &PlotBoard::csvRequested, this, &RunPlots::saveCsv);
}

void RunPlots::display(const QList<Source>& sources) {
    folders_.clear();
    QList<PlottedRun> runs;
    for (const auto& [monitor, name, color] : sources) {
        folders_.push_back(*monitor->folder());
        runs.append({name, monitor->metrics(), monitor->status().totalSteps, color, monitor->plotLayout()});
    }
    setRuns(runs);
}

fs::path RunPlots::suggestion(const char* extension) const {
    return (folders_.size() == 1 ? folders_.front().root().filename() : "comparison") += extension;
}

void RunPlots::savePng() {
    const fs::path file = askSavePath(this, tr("Save the plots"), suggestion(".png"), tr("Pictures (*.png)"));
    if (file.empty()) return;
    saveInBackground(this, navigator_, file, [file, image = toImage()] {
        QBuffer bytes;
        if (!image.save(&bytes, "PNG")) throw std::runtime_error("the picture could not be encoded");
        writeAtomically(file, bytes.data().toStdString());
    });
}

void RunPlots::saveCsv() {
    const fs::path file = askSavePath(this, tr("Save the metrics"), suggestion(".csv"), tr("Tables (*.csv)"));
    if (file.empty()) return;
    saveInBackground(this, navigator_, file, [file, runs = folders_] { writeMetricsCsv(file, runs, {}); });
}

}  // namespace reelsmith
