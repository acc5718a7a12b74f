#pragma once

#include <QFrame>

#include "app/pages/data/captions/caption_rule.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;

namespace reelsmith {

class AsyncTask;
class CaptionHistory;

/// Adds a trigger word to many captions, or replaces text in them, after counting what would change.
class BulkEditBar : public QFrame {
    Q_OBJECT
public:
    enum class Mode : uint8_t { Trigger, Replace };
    enum class Scope : uint8_t { All, Shown, Selected };
    using ClipsIn = std::function<std::vector<int32_t>(Scope)>;

    BulkEditBar(CaptionHistory* history, ClipsIn clipsIn, QWidget* parent = nullptr);

    void open(Mode mode, Scope scope);
    void setCaptions(std::shared_ptr<const CaptionStore> captionStore);
    /// Call it when the clips of a scope have changed.
    void recount();

Q_SIGNALS:
    void closeRequested();
    void notice(const QString& text);

protected:
    bool eventFilter(QObject* field, QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void showEvent(QShowEvent* /*event*/) override { recount(); }

private:
    void setupLayout();
    CaptionRule rule() const;
    void display(const CaptionRule::Outcome& outcome);
    void apply();

    CaptionHistory* history_;
    ClipsIn clipsIn_;
    AsyncTask* countTask_;
    std::shared_ptr<const CaptionStore> captionStore_;
    Mode mode_ = Mode::Trigger;
    QLineEdit* word_;
    QComboBox* position_;
    QLineEdit* searchText_;
    QLineEdit* replacement_;
    QCheckBox* matchCase_;
    QCheckBox* wholeWords_;
    QComboBox* scope_;
    QLabel* count_;
    QPushButton* apply_;
};

}  // namespace reelsmith
