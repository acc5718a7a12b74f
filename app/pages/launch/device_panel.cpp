#include "app/pages/launch/device_panel.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QLabel>
#include <QToolButton>

#include "app/core/launch/launcher.h"
#include "widgets/common/qt_text.h"
#include "widgets/launch/usage_bar.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

DevicePanel::DevicePanel(ConfigDraft* draft, Machine* machine, const QueueMonitor* queue,
                         Navigator* navigator, QBoxLayout* footer, QWidget* parent)
    : QFrame(parent),
      draft_(draft),
      machine_(machine),
      queue_(queue),
      navigator_(navigator),
      automatic_(new QCheckBox(tr("Automatic"))),
      grid_(new QGridLayout),
      searching_(theme::label(tr("Looking for devices…"), "muted")),
      problems_(theme::wrappedLabel({}, "caution")) {
    automatic_->setObjectName("autoDevices");
    automatic_->setToolTip(tr("Every GPU, or else the CPU, on whichever machine runs this config"));
    QToolButton* refreshButton =
        theme::button("refreshDevices", theme::Glyph::Refresh, tr("Measure free memory again"));
    auto* header = new QHBoxLayout;
    header->setSpacing(12);
    header->addWidget(theme::label(tr("Devices"), "title"), 1);
    header->addWidget(automatic_);
    header->addWidget(refreshButton);
    grid_->setHorizontalSpacing(12);
    grid_->setVerticalSpacing(4);
    grid_->setColumnStretch(1, 3);
    grid_->setColumnStretch(2, 1);
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->addLayout(grid_);
    layout->addWidget(searching_);
    layout->addWidget(problems_);
    layout->addSpacing(4);
    layout->addLayout(footer);

    connect(refreshButton, &QToolButton::clicked, machine, &Machine::refresh);
    connect(automatic_, &QCheckBox::clicked, this, [this](bool automatic) {
        const TextList names = automatic ? TextList{"auto"} : selectedDevices();
        names.empty() ? display() : draft_->set("devices", names);
    });
    connect(draft, &ConfigDraft::changed, this, &DevicePanel::display);
    connect(machine, &Machine::changed, this, &DevicePanel::display);
    connect(queue, &QueueMonitor::changed, this, &DevicePanel::onQueueChanged);
}

void DevicePanel::showEvent(QShowEvent* /*event*/) {
    machine_->refresh();
    display();
}

void DevicePanel::onQueueChanged() {
    const auto& holders = queue_->report().holders;
    if (!isVisible() || holders == holders_) return;
    holders_ = holders;
    machine_->refresh();  // free memory changes when a run starts or ends
    display();
}

void DevicePanel::addRow(const std::string& name) {
    const Row row{new QCheckBox(toQt(name)), theme::label({}, "muted"), new UsageBar,
                  theme::label({}, "muted"), theme::label({}, "idle")};
    row.box->setObjectName("device-" + toQt(name));
    row.holder->setObjectName("holder-" + toQt(name));
    row.holder->setAlignment(Qt::AlignCenter);
    row.model->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    row.bar->setMinimumWidth(60);
    connect(row.box, &QCheckBox::clicked, this,
            [this, name](bool checked) { setDeviceChecked(name, checked); });
    const auto line = static_cast<int>(rows_.size());
    for (int column = 0; QWidget* cell : QWidgetList{row.box, row.model, row.bar, row.memory, row.holder})
        grid_->addWidget(cell, line, column++);
    QWidget* before =
        line == 0 ? findChild<QWidget*>("refreshDevices") : grid_->itemAtPosition(line - 1, 0)->widget();
    setTabOrder(before, row.box);
    rows_.emplace(name, row);
}

void DevicePanel::display() {
    if (!isVisible()) return;
    const auto& config = draft_->parsed().config;
    const TextList names = selectedDevices();
    automatic_->setEnabled(config.has_value());
    automatic_->setChecked(config && isAuto(config->list("devices")));
    for (const Machine::Device& device : machine_->devices()) {
        if (!rows_.contains(device.name)) addRow(device.name);
        const Row& row = rows_.at(device.name);
        const auto holder = findHolder(holders_, {device.identity});
        const QString user = holder ? toQt(holder->name()) : tr("Idle");
        row.box->setEnabled(config.has_value());
        row.box->setChecked(std::ranges::count(names, device.name) > 0);
        row.model->setText(device.model.section(" @ ", 0, 0).remove("(R)").remove("(TM)"));
        row.model->setToolTip(theme::plainToolTip(device.model));
        row.bar->setAccessibleName(device.describeMemory());
        row.bar->display({{"", device.usedBytes()}}, device.memoryBytes);
        row.memory->setText(device.describeMemory());
        row.holder->setText(fontMetrics().elidedText(user, Qt::ElideRight, 170));
        row.holder->setToolTip(holder ? theme::plainToolTip(tr("In use by %1").arg(user))
                                      : tr("None of your runs uses it"));
        theme::setRole(row.holder, holder ? "busy" : "idle");
    }
    problems_->setText(machine_->problems().join('\n'));
    problems_->setVisible(!machine_->problems().isEmpty());
    searching_->setVisible(machine_->problems().isEmpty() && machine_->devices().empty());
}

TextList DevicePanel::selectedDevices() const try {
    const auto& config = draft_->parsed().config;
    if (!config || machine_->devices().empty()) return {};
    return chooseDevices(*config, machine_->gpus()).names;
} catch (const ConfigError&) {
    return {};
}

// A run is on the CPU or on GPUs, and on at least one device.
void DevicePanel::setDeviceChecked(const std::string& name, bool checked) {
    const TextList before = selectedDevices();
    TextList names;
    for (const Machine::Device& device : machine_->devices()) {
        const bool stays =
            std::ranges::count(before, device.name) > 0 && device.name != "cpu" && name != "cpu";
        if (device.name == name ? checked : stays) names.push_back(device.name);
    }
    if (!names.empty()) return draft_->set("devices", names);
    navigator_->showMessage(tr("A run needs a device. Tick another first."));
    display();
}

}  // namespace reelsmith
