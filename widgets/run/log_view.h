#pragma once

#include <QFrame>

class QLabel;
class QLineEdit;
class QPlainTextEdit;

namespace reelsmith {

class LogHighlighter;

/// The tail of a run's log, or the lines that match a search, as plain text.
class LogView : public QFrame {
    Q_OBJECT
public:
    /// `lines` must outlive this.
    explicit LogView(const QStringList* lines, QWidget* parent = nullptr);

    /// Updates the view. The first `kept` lines are unchanged.
    void refresh(qsizetype kept);
    QString text() const;

private:
    const QStringList* lines_;
    QLineEdit* search_;
    QLabel* count_;
    QPlainTextEdit* view_;
    LogHighlighter* highlighter_;
    qsizetype matches_ = 0;
};

}  // namespace reelsmith
