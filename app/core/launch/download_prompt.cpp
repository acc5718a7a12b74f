#include "app/core/launch/download_prompt.h"

#include <QMessageBox>
#include <QPushButton>

#include "app/core/dialogs.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {

QString describeDownload(const Download& download) {
    return QObject::tr("%1 must be downloaded into %2, which has %3 free.")
        .arg(toQt(formatBytes(download.bytes)), toQt(download.folder), toQt(formatBytes(download.freeBytes)));
}

void askToDownload(QWidget* parent, const Download& download, const std::function<void(bool)>& answered) {
    const QPushButton* agree = askToConfirm(
        parent, QObject::tr("Download the models?"),
        QObject::tr("The models are not on this machine yet.\n\n%1").arg(describeDownload(download)),
        "downloadAndStart", QObject::tr("Download and start"));
    const auto* box = qobject_cast<QMessageBox*>(agree->window());
    QObject::connect(box, &QDialog::finished, box, [=] { answered(box->clickedButton() == agree); });
}

}  // namespace reelsmith
