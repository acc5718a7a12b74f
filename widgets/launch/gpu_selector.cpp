#include "widgets/launch/gpu_selector.h"

#include <QBoxLayout>
#include <QComboBox>

namespace reelsmith {

GpuSelector::GpuSelector(QWidget* parent) : QWidget(parent), count_(new QComboBox), size_(new QComboBox) {
    count_->setObjectName("gpuCount");
    count_->setAccessibleName(tr("How many GPUs to estimate for"));
    for (const int count : {1, 2, 4, 8, 16, 32, 64}) count_->addItem(tr("%1 ×").arg(count), count);
    size_->setObjectName("gpuSize");
    size_->setAccessibleName(tr("What to estimate for"));
    size_->setToolTip(tr("Estimate for a GPU that you might rent or buy. This does not change the config."));
    size_->addItem(tr("This machine"));
    for (const int gigabytes : {8, 12, 16, 24, 32, 40, 48, 80, 96, 140, 180})
        size_->addItem(tr("%1 GB GPU").arg(gigabytes), gigabytes);

    setProperty("role", "sheet");
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    for (QComboBox* box : {count_, size_}) {
        layout->addWidget(box);
        connect(box, &QComboBox::currentIndexChanged, this, [this] {
            count_->setVisible(!isThisMachine());
            Q_EMIT changed();
        });
    }
    count_->hide();
}

bool GpuSelector::isThisMachine() const {
    return size_->currentIndex() == 0;
}

QString GpuSelector::argument() const {
    if (isThisMachine()) return {};
    return QString("%1x%2GB").arg(count_->currentData().toInt()).arg(size_->currentData().toInt());
}

}  // namespace reelsmith
