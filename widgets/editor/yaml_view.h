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
    void setFaults(std::map<int, QString> faults);
    const std::map<int, QString>& faults() const { return faults_; }
    /// Highlights a line and scrolls to it, without moving the cursor. 0 is none.
    void spotlight(int line);
    int spotlitLine() const { return spotlit_; }
    /// Puts the cursor at the end of a line, and takes the focus.
    void goTo(int line);

Q_SIGNALS:
    /// Emitted for the user's edits, and not by display().
    void edited();

protected:
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void fitGutter();
    void paintGutter();
    void tintLines();

    QWidget* gutter_;
    QString shown_;
    std::map<int, QString> faults_;
    int spotlit_ = 0;
};

}  // namespace reelsmith
