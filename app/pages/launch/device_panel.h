#pragma once

#include <QFrame>

#include "app/core/config_draft.h"
#include "app/core/launch/queue_monitor.h"
#include "app/core/machine.h"
#include "app/core/navigator.h"
#include "trainer/jobs/host/device_claim.h"

class QBoxLayout;
class QCheckBox;
class QGridLayout;
class QLabel;

namespace reelsmith {

class UsageBar;

/// This machine's devices and their users, as check boxes for the draft's `devices`.
class DevicePanel : public QFrame {
    Q_OBJECT
public:
    /// `footer` goes below them.
    DevicePanel(ConfigDraft* draft, Machine* machine, const QueueMonitor* queue, Navigator* navigator,
                QBoxLayout* footer, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Row {
        QCheckBox* box;
        QLabel* model;
        UsageBar* bar;
        QLabel* memory;
        QLabel* holder;
    };

    void addRow(const std::string& name);
    void display();
    void onQueueChanged();
    /// The devices that the draft's setting resolves to; empty if it is invalid.
    TextList selectedDevices() const;
    void setDeviceChecked(const std::string& name, bool checked);

    ConfigDraft* draft_;
    Machine* machine_;
    const QueueMonitor* queue_;
    Navigator* navigator_;
    QCheckBox* automatic_;
    QGridLayout* grid_;
    QLabel* searching_;
    QLabel* problems_;
    std::map<std::string, Row> rows_;
    std::vector<DeviceHolder> holders_;
};

}  // namespace reelsmith
