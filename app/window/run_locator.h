#pragma once

#include "app/core/async/async_task.h"
#include "app/core/config_draft.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"
#include "trainer/config/config.h"

namespace reelsmith {

/// Detects that the open run's model or data has moved, and asks for the new paths.
class RunLocator : public QObject {
    Q_OBJECT
public:
    RunLocator(ConfigDraft* draft, const RunMonitor* monitor, Navigator* navigator, QWidget* parent);

    /// The missing paths, each after the label of its setting.
    QStringList missing() const;
    bool isBusy() const { return verifyTask_.isBusy(); }

    /// Asks for each of them. The engine compares the content with the run's, and records the new paths.
    void locate();

Q_SIGNALS:
    void changed();

private:
    struct MissingPath {
        Setting setting;
        fs::path path;
    };

    void refresh();
    fs::path askForPath(const MissingPath& entry) const;

    ConfigDraft* draft_;
    const RunMonitor* monitor_;
    Navigator* navigator_;
    QWidget* window_;
    std::vector<MissingPath> missing_;
    bool isIdle_ = false;
    AsyncTask listTask_;
    AsyncTask verifyTask_{AsyncTask::OnQuit::Wait};
};

}  // namespace reelsmith
