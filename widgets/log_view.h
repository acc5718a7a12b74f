#pragma once

#include <QFrame>

class QPlainTextEdit;

namespace reelsmith {

/// The end of a run's log, as plain text, with warnings and errors in colour.
class LogView : public QFrame {
    Q_OBJECT
public:
    explicit LogView(QWidget* parent = nullptr);

    void append(const QStringList& lines);
    void clear();
    QString text() const;

private:
    QPlainTextEdit* view_;
};

}  // namespace reelsmith
