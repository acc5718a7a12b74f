#pragma once

#include <QPlainTextEdit>

#include <map>

namespace reelsmith {

/// A YAML editor with highlighting, line numbers and error marks. It has no undo stack of its own. Lines
/// count from 1.
class YamlView : public QPlainTextEdit {
    Q_OBJECT
public:
    explicit YamlView(QWidget* parent = nullptr);

    /// Changes only the part that differs, so the cursor and the view stay where they are.
    void display(const QString& text);
    /// Unlike toPlainText(), with no-break spaces as they are.
    QString text() const;
    int cursorLine() const { return textCursor().blockNumber() + 1; }

    /// The error message for each line that has one.
    void setErrors(std::map<int, QString> errors);
    const std::map<int, QString>& errors() const { return errors_; }
    /// Highlights a line and scrolls to it, without moving the cursor. 0 is none.
    void highlightLine(int line);
    int highlightedLine() const { return highlightedLine_; }
    /// Puts the cursor at the end of a line, and takes the focus.
    void goToLine(int line);

Q_SIGNALS:
    /// Emitted for the user's edits, and not by display().
    void edited();

protected:
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void updateGutterGeometry();
    void paintGutter();
    void updateExtraSelections();

    QWidget* gutter_;
    QString shown_;
    std::map<int, QString> errors_;
    int highlightedLine_ = 0;
};

}  // namespace reelsmith
