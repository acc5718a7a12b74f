#include "app/core/launch/config_check.h"

#include "trainer/jobs/host/launch.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {

namespace {

constexpr int killTimeoutMs = 500;

}  // namespace

ConfigCheck::ConfigCheck(QObject* parent) : QObject(parent) {
    createProcess();
}

void ConfigCheck::createProcess() {
    process_ = new QProcess(this);
    connect(process_, &QProcess::finished, this, &ConfigCheck::readReport);
    connect(process_, &QProcess::readyReadStandardError, this, [this] {
        activity_ = QString::fromUtf8(process_->readAllStandardError()).trimmed().section('\n', -1);
        Q_EMIT activityChanged();
    });
    connect(process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error != QProcess::FailedToStart) return;
        Q_EMIT failed(
            tr("The engine, %1, cannot be started: %2").arg(pathToQt(enginePath()), process_->errorString()));
    });
}

ConfigCheck::~ConfigCheck() {
    cancel();
}

void ConfigCheck::validate(const Config& config, const RunFolder& folder, Models models) {
    start(config, {"--quick", "--run-dir", pathToQt(folder.root())}, models);
}

void ConfigCheck::estimate(const Config& config, const std::optional<RunFolder>& run, const QString& gpus,
                           Models models) {
    QStringList options;
    if (run) options << "--run-dir" << pathToQt(run->root());
    if (!gpus.isEmpty()) options << "--gpu" << gpus;
    start(config, options, models);
}

void ConfigCheck::start(const Config& config, QStringList options, Models models) {
    if (models == Models::NoDownload) options << "--no-download";
    cancel();
    activity_.clear();
    process_->start(pathToQt(enginePath()), QStringList{"check", "-", "--json"} + options);
    process_->write(QByteArray::fromStdString(config.toYaml()));
    process_->closeWriteChannel();
}

void ConfigCheck::cancel() {
    if (!isRunning()) return;
    const QSignalBlocker blocker(process_);
    process_->kill();
    if (process_->waitForFinished(killTimeoutMs)) return;
    // A process that is stuck on a dead mount can outlive SIGKILL, and ~QProcess would wait for it.
    process_->disconnect(this);
    process_->setParent(nullptr);
    connect(process_, &QProcess::finished, process_, &QObject::deleteLater);
    createProcess();
}

void ConfigCheck::readReport(int code, QProcess::ExitStatus status) {
    CheckReport report;
    try {
        report = CheckReport::fromJson(process_->readAllStandardOutput().toStdString());
    } catch (const BadInput&) {
        const QString ending = status == QProcess::CrashExit
                                   ? tr("The check crashed or was killed, perhaps for want of memory.")
                                   : tr("The check ended with status %1, and gave no report.").arg(code);
        Q_EMIT failed(activity_.isEmpty() ? ending : tr("%1 Its last words: %2").arg(ending, activity_));
        return;
    }
    Q_EMIT finished(report);
}

}  // namespace reelsmith
