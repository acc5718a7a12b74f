#include "app/launch/config_check.h"

#include "trainer/jobs/launch.h"
#include "widgets/qt_text.h"

namespace reelsmith {

ConfigCheck::ConfigCheck(QObject* parent) : QObject(parent) {
    connect(&process_, &QProcess::finished, this, &ConfigCheck::readReport);
    connect(&process_, &QProcess::readyReadStandardError, this, [this] {
        activity_ = QString::fromUtf8(process_.readAllStandardError()).trimmed().section('\n', -1);
        Q_EMIT activityChanged();
    });
    connect(&process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error != QProcess::FailedToStart) return;
        Q_EMIT finished({.problems = {{.message = fmt::format("cannot start {}: {}", enginePath().string(),
                                                              process_.errorString().toStdString())}}});
    });
}

ConfigCheck::~ConfigCheck() {
    cancel();
}

void ConfigCheck::validate(const Config& config, const RunFolder& folder) {
    start(config, {"--quick", "--run-dir", pathToQt(folder.root())});
}

void ConfigCheck::start(const Config& config, const QStringList& options) {
    cancel();
    activity_.clear();
    process_.start(pathToQt(enginePath()), QStringList{"check", "-", "--json"} + options);
    process_.write(QByteArray::fromStdString(config.toYaml()));
    process_.closeWriteChannel();
}

void ConfigCheck::cancel() {
    if (!isRunning()) return;
    const QSignalBlocker silence(process_);
    process_.kill();
    process_.waitForFinished();
}

void ConfigCheck::readReport() {
    CheckReport report;
    try {
        report = CheckReport::fromJson(process_.readAllStandardOutput().toStdString());
    } catch (const BadInput& error) {
        report.problems = {{.message = fmt::format("{}: {}", error.what(), activity_.toStdString())}};
    }
    Q_EMIT finished(report);
}

}  // namespace reelsmith
