#include "app/pages/data/captions/bulk_edit_bar.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>

#include "app/core/async/async_task.h"
#include "app/pages/data/captions/caption_history.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

template <typename Widget>
Widget* control(const char* name, const QString& purpose) {
    auto* widget = new Widget;
    widget->setObjectName(name);
    widget->setAccessibleName(purpose);
    if constexpr (std::is_same_v<Widget, QLineEdit>) widget->setPlaceholderText(purpose);
    if constexpr (std::is_same_v<Widget, QCheckBox>) widget->setText(purpose);
    return widget;
}

}  // namespace

BulkEditBar::BulkEditBar(CaptionHistory* history, ClipsIn clipsIn, QWidget* parent)
    : QFrame(parent),
      history_(history),
      clipsIn_(std::move(clipsIn)),
      countTask_(new AsyncTask(this)),
      word_(control<QLineEdit>("triggerWord", tr("Trigger word"))),
      position_(control<QComboBox>("triggerPosition", tr("Where the word goes"))),
      searchText_(control<QLineEdit>("findText", tr("Find"))),
      replacement_(control<QLineEdit>("replaceText", tr("Replace with"))),
      matchCase_(control<QCheckBox>("matchCase", tr("Match case"))),
      wholeWords_(control<QCheckBox>("wholeWords", tr("Whole words"))),
      scope_(control<QComboBox>("bulkScope", tr("Which clips"))),
      count_(theme::wrappedLabel({}, "muted")),
      apply_(theme::button("applyBulk", QString(), "primary")) {
    position_->addItems({tr("At the start"), tr("At the end")});
    scope_->addItems({tr("All clips"), tr("Clips shown"), tr("Selected clips")});
    count_->setObjectName("bulkCount");
    setupLayout();
    for (QLineEdit* field : {word_, searchText_, replacement_}) {
        field->installEventFilter(this);
        connect(field, &QLineEdit::textChanged, this, &BulkEditBar::recount);
        connect(field, &QLineEdit::returnPressed, apply_, &QPushButton::click);
    }
    for (QComboBox* box : {position_, scope_})
        connect(box, &QComboBox::currentIndexChanged, this, &BulkEditBar::recount);
    for (QCheckBox* box : {matchCase_, wholeWords_})
        connect(box, &QCheckBox::toggled, this, &BulkEditBar::recount);
    connect(apply_, &QPushButton::clicked, this, &BulkEditBar::apply);
    connect(history_, &CaptionHistory::busyChanged, this, &BulkEditBar::recount);
}

void BulkEditBar::setupLayout() {
    setProperty("role", "inset");
    QToolButton* close = theme::button("closeBulk", theme::Glyph::Close, tr("Close"));
    connect(close, &QToolButton::clicked, this, &BulkEditBar::closeRequested);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(8, 8, 8, 8);
    for (const QWidgetList& widgets :
         {QWidgetList{word_, position_, searchText_, replacement_, matchCase_, wholeWords_},
          QWidgetList{scope_, count_, apply_, close}}) {
        auto* row = new QHBoxLayout;
        layout->addLayout(row);
        row->setSpacing(8);
        for (QWidget* widget : widgets) row->addWidget(widget, widget == count_ ? 1 : 0);
    }
}

void BulkEditBar::open(Mode mode, Scope scope) {
    mode_ = mode;
    const bool adds = mode == Mode::Trigger;
    for (QWidget* widget : QWidgetList{word_, position_}) widget->setVisible(adds);
    for (QWidget* widget : QWidgetList{searchText_, replacement_, matchCase_, wholeWords_})
        widget->setVisible(!adds);
    apply_->setText(adds ? tr("Add") : tr("Replace all"));
    scope_->setCurrentIndex(static_cast<int>(scope));
    show();
    (adds ? word_ : searchText_)->setFocus();
    (adds ? word_ : searchText_)->selectAll();
    recount();
}

void BulkEditBar::setCaptions(std::shared_ptr<const CaptionStore> captionStore) {
    captionStore_ = std::move(captionStore);
    recount();
}

CaptionRule BulkEditBar::rule() const {
    if (mode_ == Mode::Trigger) return CaptionRule::trigger(word_->text(), position_->currentIndex() == 1);
    return CaptionRule::replacement(searchText_->text(), replacement_->text(), matchCase_->isChecked(),
                                    wholeWords_->isChecked());
}

void BulkEditBar::recount() {
    countTask_->cancel();
    apply_->setEnabled(false);
    if (!isVisible() || !captionStore_) return;
    if (history_->isBusy()) return count_->setText(tr("Saving…"));
    if (rule().isBlank())
        return count_->setText(mode_ == Mode::Trigger ? tr("Captions that have it already are passed over.")
                                                      : QString());
    countTask_->run([captionStore = captionStore_, rule = rule(),
                     clips = clipsIn_(static_cast<Scope>(scope_->currentIndex()))](
                        const std::stop_token& stop) { return rule.dryRun(*captionStore, clips, stop); },
                    [this](const CaptionRule::Outcome& outcome) { display(outcome); },
                    [this](const QString& reason) { count_->setText(reason); });
}

void BulkEditBar::display(const CaptionRule::Outcome& outcome) {
    const QString captions = toQt(pluralize(std::ssize(outcome.changes), "caption"));
    QString text = mode_ == Mode::Trigger
                       ? tr("%1 will get it").arg(captions)
                       : tr("%1 in %2").arg(toQt(pluralize(outcome.occurrences, "place")), captions);
    if (outcome.changes.empty()) text = tr("No caption would change");
    if (outcome.locked > 0) text += tr("; %1 cannot be edited").arg(toQt(formatCount(outcome.locked)));
    count_->setText(text);
    apply_->setEnabled(!outcome.changes.empty());
}

void BulkEditBar::apply() {
    for (QLineEdit* field : {word_, searchText_, replacement_}) field->setModified(false);
    const auto changed = std::make_shared<int64_t>(0);
    history_->edit(
        mode_ == Mode::Trigger ? tr("add trigger word") : tr("replace in captions"),
        [changed, rule = rule(),
         clips = clipsIn_(static_cast<Scope>(scope_->currentIndex()))](const CaptionStore& captionStore) {
            auto changes = rule.dryRun(captionStore, clips).changes;
            *changed = std::ssize(changes);
            return changes;
        },
        [this, changed] { Q_EMIT notice(tr("Changed %1").arg(toQt(pluralize(*changed, "caption")))); });
}

// Until the field is edited again, Ctrl+Z undoes the bulk edit and not the typing.
bool BulkEditBar::eventFilter(QObject* field, QEvent* event) {
    return event->type() == QEvent::KeyPress && !qobject_cast<QLineEdit*>(field)->isModified() &&
           history_->handleUndoKey(dynamic_cast<QKeyEvent&>(*event));
}

void BulkEditBar::keyPressEvent(QKeyEvent* event) {
    if (event->key() != Qt::Key_Escape) return QFrame::keyPressEvent(event);
    Q_EMIT closeRequested();
}

}  // namespace reelsmith
