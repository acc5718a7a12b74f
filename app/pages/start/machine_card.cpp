#include "app/pages/start/machine_card.h"

#include <QGridLayout>
#include <QLabel>

#include "widgets/common/qt_text.h"
#include "widgets/launch/usage_bar.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

void addDevice(QGridLayout* grid, const Machine::Device& device) {
    QLabel* model = theme::label(device.model, "muted");
    model->setMinimumWidth(1);
    QLabel* memory = theme::label(device.describeMemory(), "muted");
    memory->setObjectName("memory of " + toQt(device.name));
    auto* used = new UsageBar;
    used->setFixedWidth(70);
    used->setAccessibleName(memory->text());
    used->display({{"", device.usedBytes()}}, device.memoryBytes);

    const int row = grid->rowCount();
    for (int column = 0;
         QWidget* part : QList<QWidget*>{theme::label(toQt(device.name), "heading"), model, used, memory})
        grid->addWidget(part, row, column++);
}

}  // namespace

MachineCard::MachineCard(const Machine* machine, QWidget* parent) : QFrame(parent), machine_(machine) {
    auto* header = new QHBoxLayout;
    header->addWidget(theme::label(tr("This machine"), "title"));
    theme::makeCard(this, header);
    connect(machine, &Machine::changed, this, &MachineCard::display);
    display();
}

void MachineCard::display() {
    delete std::exchange(body_, new QWidget);
    auto* grid = new QGridLayout(body_);
    grid->setContentsMargins(0, 2, 0, 2);
    grid->setHorizontalSpacing(10);
    grid->setColumnStretch(1, 1);
    for (const Machine::Device& device : machine_->devices()) addDevice(grid, device);
    const auto say = [&](const QString& text, const char* role) {
        grid->addWidget(theme::wrappedLabel(text, role), grid->rowCount(), 0, 1, 4);
    };
    for (const QString& problem : machine_->problems()) say(problem, "caution");
    if (machine_->problems().isEmpty() && machine_->devices().size() < 2)
        say(machine_->devices().empty() ? tr("Looking for devices…")
                                        : tr("There is no GPU, so runs train on the CPU."),
            "help");
    layout()->addWidget(body_);
}

}  // namespace reelsmith
