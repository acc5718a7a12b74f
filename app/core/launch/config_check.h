#pragma once

#include <QProcess>

#include "trainer/config/config.h"
#include "trainer/plan/check_report.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Runs `reelsmith check` asynchronously, since only the engine can read models and devices.
class ConfigCheck : public QObject {
    Q_OBJECT
public:
    /// Without `Fetch`, the report for models that are not cached has only its `download`.
    enum class Models : uint8_t { Fetch, NoDownload };

    explicit ConfigCheck(QObject* parent = nullptr);
    ~ConfigCheck() override;
    Q_DISABLE_COPY_MOVE(ConfigCheck)

    /// A quick check of whether it can train in `folder`.
    void validate(const Config& config, const RunFolder& folder, Models models = Models::Fetch);
    /// Also estimates what it needs to continue `run`, or else as a new run. `gpus` is for `check --gpu`;
    /// empty means this machine.
    void estimate(const Config& config, const std::optional<RunFolder>& run, const QString& gpus,
                  Models models);
    /// Neither finished() nor failed() is emitted.
    void cancel();
    bool isRunning() const { return process_->state() != QProcess::NotRunning; }
    /// The engine's latest message, such as the progress of a download or a scan.
    QString activity() const { return activity_; }

Q_SIGNALS:
    void activityChanged();
    void finished(const reelsmith::CheckReport& report);
    /// Emitted instead of finished() if the engine gave no report. The config may still be valid.
    void failed(const QString& reason);

private:
    void createProcess();
    void start(const Config& config, QStringList options, Models models);
    void readReport(int code, QProcess::ExitStatus status);

    QProcess* process_ = nullptr;
    QString activity_;
};

}  // namespace reelsmith
