#pragma once

#include <QProcess>

#include "trainer/config/check_report.h"
#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Asks the engine, in the background, whether a config can train: only it can read models and devices.
class ConfigCheck : public QObject {
    Q_OBJECT
public:
    /// Without leave to fetch them, a report on models that are not here has only their `download`.
    enum class Models : uint8_t { Fetch, OnlyMeasure };

    explicit ConfigCheck(QObject* parent = nullptr);
    ~ConfigCheck() override;
    Q_DISABLE_COPY_MOVE(ConfigCheck)

    /// Only whether it can train in `folder`, which is quick.
    void validate(const Config& config, const RunFolder& folder, Models models = Models::Fetch);
    /// Also what it will need, to continue `run` or else as a new run: here, or on `gpus` as `check --gpu`
    /// takes them.
    void estimate(const Config& config, const std::optional<RunFolder>& run, const QString& gpus,
                  Models models);
    /// No result follows.
    void cancel();
    bool isRunning() const { return process_.state() != QProcess::NotRunning; }
    /// The last thing that the engine has said, such as how far a download or a scan has come.
    QString activity() const { return activity_; }

Q_SIGNALS:
    void activityChanged();
    void finished(const reelsmith::CheckReport& report);
    /// In place of finished(), if the engine gave no report. That says nothing about the config.
    void failed(const QString& reason);

private:
    void start(const Config& config, QStringList options, Models models);
    void readReport(int code, QProcess::ExitStatus status);

    QProcess process_;
    QString activity_;
};

}  // namespace reelsmith
