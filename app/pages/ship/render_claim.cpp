#include "app/pages/ship/render_claim.h"

#include <QMessageBox>
#include <QPushButton>

#include "trainer/jobs/host/device_choice.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

Config withTryDevices(const Config& config, const Try& request) {
    const auto device = request.settings.find("devices");
    return device == request.settings.end() ? config : config.with("devices", TextList{device->second});
}

}  // namespace

bool mayRenderOnGpu(const SelectedCheckpoint& checkpoint, const Try& request) {
    return checkpoint.config && mayUseGpus(withTryDevices(*checkpoint.config, request));
}

DeviceClaim::Attempt claimForRender(const SelectedCheckpoint& checkpoint, const Try& request,
                                    const TextList& gpus, DeviceClaim::IfBusy ifBusy,
                                    const std::stop_token& stop) {
    if (gpus.empty() || !mayRenderOnGpu(checkpoint, request)) return {};
    // Of several devices, `reelsmith sample` takes the first.
    const DeviceHolder holder{
        .devices = {devicesToClaim(withTryDevices(*checkpoint.config, request), gpus).at(0)},
        .task = "a render from " + checkpoint.run.root().filename().string()};
    try {
        return DeviceClaim::takeOver(holder, ifBusy, stop);
    } catch (const std::system_error&) {  // no engine could have made a claim there either
        return {};
    }
}

void askAboutBusyGpu(QWidget* parent, const DeviceHolder& occupant, const std::function<void()>& useCpu,
                     const std::function<void()>& share) {
    auto* box =
        new QMessageBox(QMessageBox::Question, QMessageBox::tr("The GPU is busy"),
                        QMessageBox::tr("The GPU is in use by %1.\n\n"
                                        "A render beside it may take memory that it needs, and end it.")
                            .arg(toQt(occupant.name())),
                        QMessageBox::Cancel, parent);
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    const auto addButton = [&](const char* name, const QString& title, const std::function<void()>& work) {
        QPushButton* button = box->addButton(title, QMessageBox::AcceptRole);
        button->setObjectName(name);
        QObject::connect(button, &QPushButton::clicked, parent, work);
        return button;
    };
    box->setDefaultButton(addButton("renderOnCpu", QMessageBox::tr("Render on the CPU"), useCpu));
    addButton("shareGpu", QMessageBox::tr("Share the GPU"), share);
    box->open();
}

}  // namespace reelsmith
