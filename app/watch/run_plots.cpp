#include "app/watch/run_plots.h"

#include <QBuffer>

#include "app/dialogs.h"
#include "app/preferences.h"
#include "trainer/run/metrics_csv.h"
#include "widgets/qt_text.h"

namespace reelsmith {
namespace {

/// Each save has its own worker, so that a second does not cancel the first.
void saveInBackground(QWidget* owner, Session* session, const fs::path& file,
                      const std::function<void(const std::stop_token&)>& write) {
    auto* saving = new Background(owner);
    session->notify(QObject::tr("Saving %1…").arg(pathToQt(file)));
    saving->run(
        [write](const std::stop_token& stop) {
            write(stop);
            return true;
        },
        [=](bool) {
            session->notify(QObject::tr("Saved %1").arg(pathToQt(file)));
            saving->deleteLater();
        },
        [=](const QString& reason) {
            complain(owner, QObject::tr("It was not saved"), reason);
            saving->deleteLater();
        });
}

}  // namespace

RunPlots::RunPlots(const QString& name, Session* session, QWidget* parent)
    : PlotBoard(parent), session_(session) {
    setObjectName(name);
    const QString key = "plots/" + name;
    setChoices(preferences::value(key).toMap());
    connect(this, &PlotBoard::choicesChanged, this, [this, key] { preferences::setValue(key, choices()); });
    connect(this, &PlotBoard::pngRequested, this, &RunPlots::savePng);
    connect(this, &PlotBoard::csvRequested, this, &RunPlots::saveCsv);
}

void RunPlots::display(const QList<Source>& sources) {
    folders_.clear();
    QList<PlottedRun> runs;
    for (const auto& [monitor, name, ink] : sources) {
        folders_.push_back(*monitor->folder());
        runs.append({name, monitor->metrics(), monitor->status().totalSteps, ink});
    }
    setRuns(runs);
}

fs::path RunPlots::suggestion(const char* extension) const {
    return (folders_.size() == 1 ? folders_.front().root().filename() : "comparison") += extension;
}

void RunPlots::savePng() {
    const fs::path file = askSavePath(this, tr("Save the plots"), suggestion(".png"), tr("Pictures (*.png)"));
    if (file.empty()) return;
    saveInBackground(this, session_, file, [file, image = picture()](const std::stop_token&) {
        QBuffer bytes;
        if (!image.save(&bytes, "PNG")) throw std::runtime_error("the picture could not be encoded");
        writeAtomically(file, bytes.data().toStdString());
    });
}

void RunPlots::saveCsv() {
    const fs::path file = askSavePath(this, tr("Save the metrics"), suggestion(".csv"), tr("Tables (*.csv)"));
    if (file.empty()) return;
    saveInBackground(this, session_, file, [file, runs = folders_](const std::stop_token& stop) {
        writeMetricsCsv(file, runs, stop);
    });
}

}  // namespace reelsmith
