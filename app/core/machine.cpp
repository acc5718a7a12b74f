#include "app/core/machine.h"

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/jobs/host/device_choice.h"
#include "trainer/jobs/host/launch.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {

QString Machine::Device::describeMemory() const {
    if (freeBytes < 0) return toQt(formatBytes(memoryBytes));
    return tr("%1 of %2 free").arg(toQt(formatBytes(freeBytes)), toQt(formatBytes(memoryBytes)));
}

Machine::Machine(QObject* parent) : QObject(parent) {
    connect(&process_, &QProcess::finished, this, &Machine::readReport);
    connect(&process_, &QProcess::errorOccurred, this, [this] {
        problems_ = {tr("The engine cannot be run: %1").arg(process_.errorString())};
        Q_EMIT changed();
    });
}

Machine::~Machine() {
    const QSignalBlocker blocker(process_);
    process_.kill();
    process_.waitForFinished();
}

void Machine::refresh() {
    if (process_.state() == QProcess::NotRunning)
        process_.start(pathToQt(enginePath()), {"doctor", "--json"});
}

std::vector<std::string> Machine::gpus() const {
    std::vector<std::string> identities;
    for (const Device& device : devices_) {
        if (device.identity != cpuIdentity) identities.push_back(device.identity);
    }
    return identities;
}

void Machine::whenGpusKnown(QObject* owner,
                            const std::function<void(const std::vector<std::string>&)>& work) {
    if (!devices_.empty()) return work(gpus());
    connect(this, &Machine::changed, owner, [this, work] { work(gpus()); }, Qt::SingleShotConnection);
    refresh();
}

void Machine::readReport() {
    devices_.clear();
    problems_.clear();
    const auto text = [](const Json& value) {
        return toQt(value.is_string() ? value.get<std::string>() : "");
    };
    const auto amount = [](const Json& value) { return value.is_number() ? value.get<int64_t>() : -1; };
    try {
        const Json report = Json::parse(process_.readAllStandardOutput().toStdString());
        for (const Json& gpu : report.at("gpus"))
            devices_.push_back({gpu.at("device"), text(gpu.at("name")), gpu.at("memory_bytes"),
                                amount(gpu.at("free_bytes")), gpu.at("uuid")});
        devices_.push_back({"cpu", text(report.at("cpu").at("name")), report.at("memory").at("bytes"),
                            amount(report.at("memory").at("free_bytes")), cpuIdentity});
        for (const Json& finding : report.at("findings")) {
            if (finding.at("kind") != "note")
                problems_ << text(finding.at("what")) + " " + text(finding.at("fix"));
        }
    } catch (const Json::exception&) {
        problems_ = {tr("The engine gave no report: %1")
                         .arg(QString::fromUtf8(process_.readAllStandardError()).trimmed())};
    }
    Q_EMIT changed();
}

}  // namespace reelsmith
