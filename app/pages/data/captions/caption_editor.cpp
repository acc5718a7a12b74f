#include "app/pages/data/captions/caption_editor.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>

#include "app/pages/data/captions/caption_history.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/captions/captions.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

CaptionEditor::CaptionEditor(CaptionHistory* history, QWidget* parent)
    : QWidget(parent),
      history_(history),
      text_(new QPlainTextEdit),
      length_(theme::label({}, "help")),
      prompt_(theme::wrappedLabel({}, "help")),
      state_(theme::wrappedLabel({}, "help")),
      revert_(theme::button("revertCaption", tr("Revert"))),
      save_(theme::button("saveCaption", tr("Save"))) {
    text_->setObjectName("caption");
    text_->setAccessibleName(tr("Caption"));
    text_->setTabChangesFocus(true);
    text_->setAcceptDrops(false);  // or the address of a dropped file would be saved into the caption
    text_->setMinimumHeight(56);
    text_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    text_->installEventFilter(this);
    setFocusProxy(text_);
    prompt_->setObjectName("captionPrompt");
    state_->setObjectName("captionState");
    save_->setToolTip(
        tr("Enter saves, Ctrl+Enter also goes to the next clip, and Shift+Enter starts a line"));
    revert_->setToolTip(tr("Go back to the saved caption (Esc)"));
    revert_->setFocusPolicy(Qt::NoFocus);  // since leaving the text would save it

    auto* header = new QHBoxLayout;
    header->addWidget(theme::label(tr("Caption"), "heading"), 1);
    header->addWidget(length_);
    auto* footer = new QHBoxLayout;
    footer->addWidget(state_, 1);
    footer->addWidget(revert_);
    footer->addWidget(save_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addLayout(header);
    layout->addWidget(text_, 1);
    layout->addWidget(prompt_);
    layout->addLayout(footer);

    connect(text_, &QPlainTextEdit::textChanged, this, [this] {
        if (clip_ < 0) return;
        unsaved_[key()] = text_->toPlainText();
        hasTyped_ = true;
        showState();
    });
    connect(save_, &QPushButton::clicked, this, &CaptionEditor::save);
    connect(revert_, &QPushButton::clicked, this, [this] {
        unsaved_.erase(key());
        hasTyped_ = false;
        showText();
    });
    connect(history_, &CaptionHistory::busyChanged, this, &CaptionEditor::showState);
    showText();
}

std::string CaptionEditor::key() const {
    if (clip_ < 0) return {};
    // One file may be in several rows of a list. In a folder, the row changes with the files before it.
    const CaptionStore::Place& place = captionStore_->place(clip_);
    return fmt::format("{}\n{}\n{}", captionStore_->clips().scanned(clip_).path, place.origin->list,
                       place.origin->list.empty() ? 0 : place.row);
}

void CaptionEditor::display(std::shared_ptr<const CaptionStore> captionStore, int clip) {
    const bool isAnother = clip != clip_;
    captionStore_ = std::move(captionStore);
    clip_ = clip;
    trigger_ = clip < 0 ? datasetTrigger_ : datasetTrigger_.of(*captionStore_->clips().scanned(clip).source);
    if (isAnother) {
        file_.clear();
        text_->document()->clearUndoRedoStacks();
    }
    showText();
}

void CaptionEditor::setFile(const QString& name) {
    file_ = name;
    showState();
}

void CaptionEditor::commit() {
    if (hasTyped_) save();
}

void CaptionEditor::save() {
    hasTyped_ = false;
    const auto typed = unsaved_.find(key());
    if (typed == unsaved_.end()) return;
    if (!history_->isBusy() && typed->second.trimmed() == toQt(captionStore_->caption(clip_))) {
        unsaved_.erase(typed);
        return showText();
    }
    const CaptionStore::Change change{clip_, typed->second.toStdString()};
    history_->edit(
        tr("edit caption"), [change](const CaptionStore&) { return std::vector{change}; },
        [this, which = typed->first, text = typed->second] {
            if (unsaved_.contains(which) && unsaved_[which] == text) unsaved_.erase(which);
            showText();
        });
}

void CaptionEditor::showText() {
    const auto typed = unsaved_.find(key());
    const QString saved = clip_ < 0 ? QString() : toQt(captionStore_->caption(clip_));
    if (const QString text = typed == unsaved_.end() ? saved : typed->second; text != text_->toPlainText()) {
        const QSignalBlocker blocker(text_);
        text_->setPlainText(text);
        if (text_->hasFocus()) text_->moveCursor(QTextCursor::End);
    }
    text_->setReadOnly(clip_ < 0 || !captionStore_->readOnlyReason(clip_).empty());
    text_->setPlaceholderText(text_->isReadOnly()
                                  ? QString()
                                  : tr("Describe the clip. Without a caption, it trains with %1.")
                                        .arg(toQt(trigger_.emptyCaptionName())));
    showState();
}

void CaptionEditor::showState() {
    const bool isUnsaved = unsaved_.contains(key());
    const bool hasFailed = isUnsaved && !hasTyped_ && !history_->isBusy();
    QString state = file_.isEmpty() ? QString() : tr("Kept in %1").arg(file_);
    if (isUnsaved) state = hasTyped_ ? tr("Enter saves") : tr("Saving…");
    if (hasFailed) state = tr("Not saved");
    if (clip_ >= 0 && text_->isReadOnly())
        state = tr("It cannot be edited: %1.").arg(toQt(captionStore_->readOnlyReason(clip_)));
    state_->setText(state);
    theme::setRole(state_, hasFailed ? "error" : "help");
    for (QPushButton* button : {revert_, save_}) {
        button->setVisible(!text_->isReadOnly());
        button->setEnabled(hasTyped_ || hasFailed);
    }
    showPrompt();
}

void CaptionEditor::showPrompt() {
    constexpr int maxShown = 160;
    const std::string text = text_->toPlainText().trimmed().toStdString();
    const bool hasAlternatives = clip_ >= 0 && captionStore_->clips().scanned(clip_).hasAlternatives;
    const int words = countWords(text, hasAlternatives);
    length_->setText(words > tokens_ ? tr("%1 words and marks; the model reads %2").arg(words).arg(tokens_)
                                     : QString());

    const std::vector<std::string> captions = alternativesOf(text, hasAlternatives);
    QStringList notes;
    if (captions.size() > 1) notes << tr("Each draw takes one of these %1 lines.").arg(captions.size());
    if (trigger_.isMissingFor(text)) {
        notes << tr("Training needs a trigger word to put in place of [trigger].");
    } else if (const std::string prompt = trigger_.applyTo(captions.front());
               prompt != captions.front() && !text.empty()) {
        const QString shown = toQt(prompt).simplified();
        notes << (captions.size() > 1 ? tr("The first trains as: %1") : tr("Trains as: %1"))
                     .arg(shown.size() > maxShown ? shown.left(maxShown) + u'…' : shown);
    }
    prompt_->setText(notes.join(' '));
    prompt_->setVisible(!notes.empty());
    theme::setRole(prompt_, trigger_.isMissingFor(text) ? "error" : "help");
}

bool CaptionEditor::confirmClose() {
    commit();
    history_->waitForDone();
    if (unsaved_.empty()) return true;
    QString texts;
    for (const auto& [clip, text] : unsaved_) texts += toQt(clip).section('\n', 0, 0) + '\n' + text + "\n\n";
    QMessageBox box(QMessageBox::Warning, tr("Unsaved captions"),
                    tr("%1 could not be saved. Close all the same?")
                        .arg(toQt(pluralize(std::ssize(unsaved_), "caption"))),
                    QMessageBox::Discard | QMessageBox::Cancel, window());
    box.setDefaultButton(QMessageBox::Cancel);
    box.setDetailedText(texts);
    return box.exec() == QMessageBox::Discard;
}

bool CaptionEditor::eventFilter(QObject* watched, QEvent* event) {
    if (watched != text_) {
        if (event->type() != QEvent::Close || confirmClose()) return false;
        event->ignore();
        return true;
    }
    if (event->type() == QEvent::FocusOut &&
        dynamic_cast<QFocusEvent&>(*event).reason() != Qt::PopupFocusReason)
        commit();
    if (event->type() != QEvent::KeyPress) return false;
    const auto& press = dynamic_cast<QKeyEvent&>(*event);
    const bool hasOwnEdits = hasTyped_ || (unsaved_.contains(key()) && !history_->isBusy());
    if (!hasOwnEdits && history_->handleUndoKey(press)) return true;
    if (press.key() == Qt::Key_Escape) revert_->click();
    if ((press.key() != Qt::Key_Return && press.key() != Qt::Key_Enter) ||
        press.modifiers().testFlag(Qt::ShiftModifier))
        return false;
    save();
    if (press.modifiers().testFlag(Qt::ControlModifier)) Q_EMIT nextRequested();
    return true;
}

}  // namespace reelsmith
