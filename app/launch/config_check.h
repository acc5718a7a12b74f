#pragma once

#include <QProcess>

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Asks the engine, in the background, whether a config can train: only it can read models and devices.
class ConfigCheck : public QObject {
    Q_OBJECT
public:
    explicit ConfigCheck(QObject* parent = nullptr);
    ~ConfigCheck() override;
    Q_DISABLE_COPY_MOVE(ConfigCheck)

    void start(const Config& config, const RunFolder& folder);
    /// No result follows.
    void cancel();
    bool isRunning() const { return process_.state() != QProcess::NotRunning; }
    /// The last thing that the engine has said, such as how far a download or a scan has come.
    QString activity() const { return activity_; }

Q_SIGNALS:
    void activityChanged();
    void finished(const std::vector<reelsmith::Problem>& problems);

private:
    void readReport();

    QProcess process_;
    QString activity_;
};

}  // namespace reelsmith
