#include "app/pages/ship/ship_card.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QToolButton>

#include "app/core/dialogs.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

ShipCard::ShipCard(const QString& name, const QString& title, const QString& action, bool cancellable)
    : header_(new QHBoxLayout),
      body_(theme::makeCard(this, header_)),
      title_(theme::label(title, "heading")),
      subject_(theme::label({}, "muted")),
      button_(theme::button(qPrintable(name), action)),
      cancel_(theme::button(qPrintable(name + "Cancel"), tr("Cancel"))),
      progress_(new QProgressBar),
      status_(theme::wrappedLabel({}, "help")),
      cancellable_(cancellable) {
    status_->setObjectName(name + "Outcome");
    status_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    progress_->setRange(0, 0);
    progress_->setTextVisible(false);
    progress_->setFixedWidth(90);
    progress_->setAccessibleName(title);
    header_->addWidget(title_);
    header_->addWidget(subject_, 1);
    header_->addWidget(progress_);
    connect(button_, &QPushButton::clicked, this, &ShipCard::trigger);
    connect(cancel_, &QPushButton::clicked, this, [this] {
        task_.cancel();
        setStatus(tr("Cancelled."));
    });
}

void ShipCard::setTitle(const QString& title) {
    title_->setText(title);
}

void ShipCard::addActionRow(QBoxLayout* row) {
    for (QPushButton* each : {button_, cancel_}) {
        each->setMinimumWidth(84);
        row->addWidget(each);
    }
    body_->addLayout(row);
    body_->addWidget(status_);
    setStatus({});
}

void ShipCard::setCheckpoint(std::optional<SelectedCheckpoint> checkpoint) {
    const bool isOtherRun = !checkpoint || !checkpoint_ || checkpoint->run.root() != checkpoint_->run.root();
    const bool isOtherStep = isOtherRun || checkpoint->info.step != checkpoint_->info.step;
    checkpoint_ = std::move(checkpoint);
    subject_->setText(checkpoint_ ? tr("from step %1").arg(toQt(formatCount(checkpoint_->info.step)))
                                  : QString());
    if (checkpoint_ && isOtherStep) updateControls(*checkpoint_, isOtherRun);
    if (isOtherStep && !isBusy())
        setStatus(checkpoint_ && checkpoint_->info.errorString.empty() ? disabledReason(checkpoint_->info)
                                                                       : QString());
    refresh();
}

void ShipCard::trigger() {
    if (checkpoint_ && button_->isEnabled()) start(*checkpoint_);
}

void ShipCard::cancel() {
    task_.cancel();
    setStatus({});
}

void ShipCard::setStatus(const QString& text, const char* role) {
    status_->setText(text);
    status_->setVisible(!text.isEmpty());
    theme::setRole(status_, role);
    refresh();
}

void ShipCard::refresh() {
    const bool showsCancel = isBusy() && cancellable_;
    const bool hadFocus = button_->hasFocus() || cancel_->hasFocus();
    button_->setEnabled(!isBusy() && checkpoint_ && checkpoint_->info.errorString.empty() &&
                        disabledReason(checkpoint_->info).isEmpty());
    button_->setVisible(!showsCancel);
    cancel_->setVisible(showsCancel);
    progress_->setVisible(isBusy());
    if (hadFocus) (showsCancel ? cancel_ : button_)->setFocus();
}

QLineEdit* ShipCard::addFolderField(QBoxLayout* row, const char* name, const QString& purpose) {
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setAccessibleName(purpose);
    field->setToolTip(purpose);
    QToolButton* pick = theme::button(qPrintable(name + QString("Pick")), theme::Glyph::Folder,
                                      tr("Choose the folder to put it in"));
    row->addWidget(field, 1);
    row->addWidget(pick);
    connect(field, &QLineEdit::returnPressed, this, &ShipCard::trigger);
    connect(pick, &QToolButton::clicked, this, [this, field, pick] {
        const fs::path current = toPath(field->text());
        const fs::path parent = askFolder(this, pick->toolTip(), current.parent_path());
        if (parent.empty()) return;
        field->setText(pathToQt(parent / current.filename()));
        field->setModified(true);
    });
    return field;
}

fs::path ShipCard::folderIn(const QLineEdit* field) {
    const QString text = field->text().trimmed();
    if (checkpoint_ && !text.isEmpty())
        return absolutePathFrom(toPath(text), checkpoint_->run.root().parent_path());
    setStatus(tr("Name a new or empty folder."), "error");
    return {};
}

QComboBox* ShipCard::makeWeightsComboBox(const char* name) {
    auto* box = new QComboBox;
    box->setObjectName(name);
    box->setAccessibleName(tr("Weights"));
    box->addItem(tr("Trained weights"), "trained");
    box->addItem(tr("Averaged weights"), "ema");
    return box;
}

void ShipCard::updateWeightsComboBox(QComboBox* box, const SelectedCheckpoint& checkpoint, bool isOtherRun) {
    const bool hasEma = checkpoint.info.hasEma;
    if (isOtherRun || box->isEnabled() != hasEma)
        box->setCurrentIndex(hasEma && checkpoint.config && checkpoint.config->flag("ema.use") ? 1 : 0);
    box->setEnabled(hasEma);
    box->setToolTip(hasEma ? tr("The weights as trained, or their moving average")
                           : tr("This checkpoint has no moving average"));
}

}  // namespace reelsmith
