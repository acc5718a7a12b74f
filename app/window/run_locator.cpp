#include "app/window/run_locator.h"

#include <QRegularExpression>

#include "app/core/dialogs.h"
#include "app/core/engine_call.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/settings/saved_config.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {

RunLocator::RunLocator(ConfigDraft* draft, const RunMonitor* monitor, Navigator* navigator, QWidget* parent)
    : QObject(parent), draft_(draft), monitor_(monitor), navigator_(navigator), window_(parent) {
    connect(monitor, &RunMonitor::runChanged, this, [this] {
        verifyTask_.cancel();
        isIdle_ = false;
        refresh();
    });
    connect(monitor, &RunMonitor::statusChanged, this, [this, monitor] {
        const bool isIdle = monitor->isLoaded() && !monitor->isActive() && !monitor->isMissing();
        if (std::exchange(isIdle_, isIdle) != isIdle) refresh();
    });
    connect(navigator, &Navigator::pageRequested, this, &RunLocator::refresh);
}

void RunLocator::refresh() {
    const auto setMissing = [this](std::vector<MissingPath> entry) {
        missing_ = std::move(entry);
        Q_EMIT changed();
    };
    listTask_.cancel();
    if (!isIdle_) return setMissing({});
    const auto find = [folder = monitor_->folder()->root()](const std::stop_token&) {
        const Config config = loadSavedConfig(recipeCatalog(), folder);
        std::vector<MissingPath> entry;
        for (const Setting& setting : config.schema().settings) {
            if (setting.isRunInput() && !missingPathReason(config.text(setting.key)).empty())
                entry.push_back({setting, config.text(setting.key)});
        }
        return entry;
    };
    listTask_.run(find, setMissing, [setMissing](const QString&) {
        setMissing({});
    });  // the Configure page shows an invalid config
}

QStringList RunLocator::missing() const {
    QStringList lines;
    for (const auto& [setting, path] : missing_) lines << toQt(setting.label) + ": " + pathToQt(path);
    return lines;
}

fs::path RunLocator::askForPath(const MissingPath& entry) const {
    const QString title =
        tr("%1: where is %2 now?").arg(toQt(entry.setting.label), pathToQt(entry.path.filename()));
    // "clips.csv" was a file, and "Wan2.1-T2V-1.3B" a folder.
    const bool wasFile = pathToQt(entry.path.filename()).contains(QRegularExpression(R"(.\.[A-Za-z]+$)"));
    return wasFile ? askOpenFile(window_, title) : askFolder(window_, title);
}

void RunLocator::locate() {
    const RunFolder run = *monitor_->folder();
    std::map<std::string, std::string> found;
    for (const MissingPath& entry :
         std::vector(missing_)) {  // a copy, since events are processed during a dialog
        if (const fs::path path = askForPath(entry); !path.empty()) found[entry.setting.key] = path;
    }
    if (found.empty()) return;
    TextList arguments{"locate", run.root()};
    for (const auto& [key, path] : found) arguments.push_back(fmt::format("--set={}={}", key, path));
    navigator_->showMessage(tr("Comparing the files with those of the run…"));
    verifyTask_.run([arguments](const std::stop_token& stop) { return runEngine(arguments, stop); },
                    [this, found](const QString& warnings) {
                        for (const auto& [key, path] : found) draft_->set(key, path);
                        navigator_->showMessage(tr("The run now knows where its files are"));
                        if (!warnings.isEmpty())
                            showError(window_, tr("The new paths were recorded"), warnings);
                        refresh();
                    },
                    [this](const QString& reason) {
                        showError(window_, tr("The run was not changed"), reason);
                        refresh();
                    });
    Q_EMIT changed();
}

}  // namespace reelsmith
