#include "app/window/open_indicator.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr std::chrono::milliseconds showDelay{200};
constexpr int maxPathWidth = 520;  // pixels

}  // namespace

OpenIndicator::OpenIndicator(QWidget* parent) : QWidget(parent), label_(theme::label({})) {
    label_->setObjectName("openingPath");
    auto* progress = new QProgressBar;
    progress->setRange(0, 0);
    progress->setTextVisible(false);
    progress->setFixedWidth(90);
    progress->setAccessibleName(tr("Opening"));
    QPushButton* cancel = theme::button("cancelOpen", tr("Cancel"), "chip");

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, theme::gap, 0);
    layout->setSpacing(theme::gap);
    for (QWidget* widget : QWidgetList{label_, progress, cancel}) layout->addWidget(widget);

    showTimer_.setSingleShot(true);
    connect(&showTimer_, &QTimer::timeout, this, &QWidget::show);
    connect(cancel, &QPushButton::clicked, this, &OpenIndicator::cancelRequested);
    hide();
}

void OpenIndicator::setPath(const fs::path& path) {
    if (path.empty()) {
        showTimer_.stop();
        return hide();
    }
    label_->setText(
        tr("Opening %1…").arg(fontMetrics().elidedText(pathToQt(path), Qt::ElideMiddle, maxPathWidth)));
    showTimer_.start(showDelay);
}

}  // namespace reelsmith
