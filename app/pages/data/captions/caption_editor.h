#pragma once

#include <QWidget>

#include <map>

#include "trainer/dataset/captions/caption_store.h"

class QLabel;
class QPlainTextEdit;
class QPushButton;

namespace reelsmith {

class CaptionHistory;

/// Edits one clip's caption, and saves it on Enter or on losing focus. Text that could not be saved is kept,
/// and the window asks before closing.
class CaptionEditor : public QWidget {
    Q_OBJECT
public:
    explicit CaptionEditor(CaptionHistory* history, QWidget* parent = nullptr);

    /// -1 for no clip. Call commit() before changing the clip.
    void display(std::shared_ptr<const CaptionStore> captionStore, int clip);
    /// The name of the file that the caption is kept in.
    void setFile(const QString& name);
    /// Longer captions get a warning.
    void setTokenLimit(int tokens) { tokens_ = tokens; }
    void setTriggerWord(TriggerWord trigger) { datasetTrigger_ = std::move(trigger); }
    /// Saves what has been typed since the last time.
    void commit();

Q_SIGNALS:
    void nextRequested();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void showEvent(QShowEvent* /*event*/) override { window()->installEventFilter(this); }
    void hideEvent(QHideEvent* /*event*/) override { commit(); }

private:
    /// Identifies the clip across scans.
    std::string key() const;
    void save();
    bool confirmClose();
    void showText();
    void showState();
    /// Says how the typed text trains, where that is not plain.
    void showPrompt();

    CaptionHistory* history_;
    std::shared_ptr<const CaptionStore> captionStore_;
    int clip_ = -1;
    int tokens_ = 0;
    TriggerWord datasetTrigger_;
    TriggerWord trigger_;  // for the clip that is shown
    QString file_;
    std::map<std::string, QString> unsaved_;
    bool hasTyped_ = false;
    QPlainTextEdit* text_;
    QLabel* length_;
    QLabel* prompt_;
    QLabel* state_;
    QPushButton* revert_;
    QPushButton* save_;
};

}  // namespace reelsmith
