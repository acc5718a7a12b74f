#pragma once

#include <QProcess>

#include <functional>
#include <vector>

namespace reelsmith {

/// This machine's devices, from `reelsmith doctor`.
class Machine : public QObject {
    Q_OBJECT
public:
    struct Device {
        std::string name;  ///< as in a config: "cpu", "cuda:0"
        QString model;
        int64_t memoryBytes = 0;
        int64_t freeBytes = -1;  ///< negative if unknown
        std::string identity;    ///< as in DeviceClaim

        int64_t usedBytes() const { return freeBytes < 0 ? 0 : memoryBytes - freeBytes; }
        QString describeMemory() const;
    };

    explicit Machine(QObject* parent = nullptr);
    ~Machine() override;
    Q_DISABLE_COPY_MOVE(Machine)

    /// Runs `reelsmith doctor` again, asynchronously.
    void refresh();
    /// The GPUs, then the CPU. Empty until the first report.
    const std::vector<Device>& devices() const { return devices_; }
    /// What is wrong with the machine and how to fix it, or why there is no report.
    const QStringList& problems() const { return problems_; }

    /// The identities of cuda:0, cuda:1 and so on.
    std::vector<std::string> gpus() const;
    /// Calls `work` with gpus() now, or after the first report if `owner` still exists.
    void whenGpusKnown(QObject* owner, const std::function<void(const std::vector<std::string>&)>& work);

Q_SIGNALS:
    void changed();

private:
    void readReport();

    QProcess process_;
    std::vector<Device> devices_;
    QStringList problems_;
};

}  // namespace reelsmith
