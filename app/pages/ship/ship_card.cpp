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
      subject_(theme::label({}, "muted")),
      button_(theme::button(qPrintable(name), action)),
      cancel_(theme::button(qPrintable(name + "Cancel"), tr("Cancel"))),
      progress_(new QProgressBar),
      outcome_(theme::wrappedLabel({}, "help")),
      cancellable_(cancellable) {
    outcome_->setObjectName(name + "Outcome");
    outcome_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    progress_->setRange(0, 0);
    progress_->setTextVisible(false);
    progress_->setFixedWidth(90);
    progress_->setAccessibleName(title);
    header_->addWidget(theme::label(title, "heading"));
    header_->addWidget(subject_, 1);
    header_->addWidget(progress_);
    connect(button_, &QPushButton::clicked, this, &ShipCard::trigger);
    connect(cancel_, &QPushButton::clicked, this, [this] {
        work_.cancel();
        setStatus(tr("Cancelled."));
    });
}

void ShipCard::addActionRow(QBoxLayout* row) {
    for (QPushButton* each : {button_, cancel_}) {
        each->setMinimumWidth(84);
        row->addWidget(each);
    }
    body_->addLayout(row);
    body_->addWidget(outcome_);
    setStatus({});
}

void ShipCard::choose(std::optional<SelectedCheckpoint> chosen) {
    const bool isOtherRun = !chosen || !chosen_ || chosen->run.root() != chosen_->run.root();
    const bool isOtherStep = isOtherRun || chosen->info.step != chosen_->info.step;
    chosen_ = std::move(chosen);
    subject_->setText(chosen_ ? tr("from step %1").arg(toQt(formatCount(chosen_->info.step))) : QString());
    if (chosen_ && isOtherStep) updateControls(*chosen_, isOtherRun);
    if (isOtherStep && !isBusy())
        setStatus(chosen_ && chosen_->info.errorString.empty() ? disabledReason(chosen_->info) : QString());
    refresh();
}

void ShipCard::trigger() {
    if (chosen_ && button_->isEnabled()) start(*chosen_);
}

void ShipCard::cancel() {
    work_.cancel();
    setStatus({});
}

void ShipCard::setStatus(const QString& text, const char* role) {
    outcome_->setText(text);
    outcome_->setVisible(!text.isEmpty());
    theme::setRole(outcome_, role);
    refresh();
}

void ShipCard::refresh() {
    const bool offersCancel = isBusy() && cancellable_;
    const bool hadFocus = button_->hasFocus() || cancel_->hasFocus();
    button_->setEnabled(!isBusy() && chosen_ && chosen_->info.errorString.empty() &&
                        disabledReason(chosen_->info).isEmpty());
    button_->setVisible(!offersCancel);
    cancel_->setVisible(offersCancel);
    progress_->setVisible(isBusy());
    if (hadFocus) (offersCancel ? cancel_ : button_)->setFocus();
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
        const fs::path now = toPath(field->text());
        const fs::path parent = askFolder(this, pick->toolTip(), now.parent_path());
        if (parent.empty()) return;
        field->setText(pathToQt(parent / now.filename()));
        field->setModified(true);
    });
    return field;
}

fs::path ShipCard::folderIn(const QLineEdit* field) {
    const QString text = field->text().trimmed();
    if (chosen_ && !text.isEmpty()) return absolutePathFrom(toPath(text), chosen_->run.root().parent_path());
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

void ShipCard::updateWeightsComboBox(QComboBox* box, const SelectedCheckpoint& chosen, bool isOtherRun) {
    const bool hasEma = chosen.info.hasEma;
    if (isOtherRun || box->isEnabled() != hasEma)
        box->setCurrentIndex(hasEma && chosen.config && chosen.config->flag("ema.use") ? 1 : 0);
    box->setEnabled(hasEma);
    box->setToolTip(hasEma ? tr("The weights as trained, or their moving average")
                           : tr("This checkpoint has no moving average"));
}

}  // namespace reelsmith
