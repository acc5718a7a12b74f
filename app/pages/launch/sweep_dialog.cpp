#include "app/pages/launch/sweep_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QCompleter>
#include <QDialogButtonBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

#include "trainer/jobs/queue/enqueue.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

SweepDialog::SweepDialog(Config config, fs::path base, size_t gpus, QWidget* parent)
    : QDialog(parent),
      config_(std::move(config)),
      base_(std::move(base)),
      setting_(new QComboBox),
      help_(theme::wrappedLabel({}, "help")),
      values_(new QLineEdit),
      errorLabel_(theme::wrappedLabel({}, "error")),
      list_(new QListWidget),
      spread_(
          new QCheckBox(tr("Give each run one of the %1 GPUs, so that they train side by side").arg(gpus))),
      accept_(theme::button("queueSweep", QString(), "primary")) {
    setWindowTitle(tr("Queue a sweep"));
    setting_->setObjectName("sweepSetting");
    setting_->setEditable(true);
    setting_->setInsertPolicy(QComboBox::NoInsert);
    for (const Setting& setting : config_.schema().settings) setting_->addItem(toQt(setting.key));
    setting_->setCurrentIndex(std::max(setting_->findText("optimizer.lr"), 0));
    setting_->completer()->setCompletionMode(QCompleter::PopupCompletion);
    setting_->completer()->setFilterMode(Qt::MatchContains);
    values_->setObjectName("sweepValues");
    values_->setPlaceholderText(tr("With commas between them"));
    values_->setToolTip(tr("Put a value that has commas in double quotes, and a list in brackets"));
    errorLabel_->setObjectName("sweepFault");
    list_->setSelectionMode(QAbstractItemView::NoSelection);
    list_->setFocusPolicy(Qt::NoFocus);
    list_->setProperty("role", "items");
    spread_->setObjectName("spreadSweep");

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->addButton(accept_, QDialogButtonBox::AcceptRole);
    buttons->button(QDialogButtonBox::Cancel)->setIcon({});
    QLabel* origin = theme::wrappedLabel(
        tr("Each is a new run that starts at step 0. None goes on from a checkpoint."), "help");
    origin->setObjectName("sweepOrigin");
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(18, 16, 18, 14);
    grid->setHorizontalSpacing(14);
    for (int row = 0;
         QWidget* field : QWidgetList{setting_, help_, values_, errorLabel_, list_, origin, spread_, buttons})
        grid->addWidget(field, row++, 1);
    const auto addTitle = [&](int row, const QString& title, QWidget* field) {
        QLabel* label = theme::label(title);
        label->setBuddy(field);
        label->setFixedHeight(28);
        grid->addWidget(label, row, 0, Qt::AlignTop);
    };
    addTitle(0, tr("&Setting"), setting_);
    addTitle(2, tr("&Values"), values_);
    addTitle(4, tr("Runs"), list_);
    grid->setRowStretch(4, 1);
    grid->setColumnStretch(1, 1);
    spread_->setVisible(gpus > 1);
    accept_->setDefault(true);
    resize(560, 380);
    values_->setFocus();

    connect(setting_, &QComboBox::currentTextChanged, this, &SweepDialog::display);
    connect(values_, &QLineEdit::textChanged, this, &SweepDialog::display);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    display();
}

bool SweepDialog::spreads() const {
    return spread_->isChecked();
}

void SweepDialog::display() {
    const std::string key = setting_->currentText().trimmed().toStdString();
    const Setting* setting = config_.schema().find(key);
    help_->setText(setting == nullptr ? tr("Type part of a name, or choose from the list.")
                                      : tr("%1\nIt takes %2, and is now %3.")
                                            .arg(toQt(setting->help), toQt(setting->expectation()),
                                                 toQt(formatValue(config_.value(key))).left(120)));
    runs_.clear();
    errorLabel_->clear();
    try {
        if (!values_->text().isEmpty())
            runs_ = expandSweep(config_, {key, values_->text().toStdString(), base_});
    } catch (const BadInput& error) {
        errorLabel_->setText(toQt(error.what()));
    }
    theme::setRole(values_, errorLabel_->text().isEmpty() ? "" : "invalid");
    list_->clear();
    for (const Config& run : runs_) list_->addItem(toQt(run.name()));
    accept_->setEnabled(!runs_.empty());
    accept_->setText(runs_.size() > 1 ? tr("Queue %1 runs").arg(runs_.size()) : tr("Queue"));
}

}  // namespace reelsmith
