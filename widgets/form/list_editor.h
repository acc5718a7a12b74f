#pragma once

#include <QWidget>

#include "trainer/config/schema.h"

class QListWidget;
class QToolButton;

namespace reelsmith {

/// Edits a list item by item: add, remove, reorder, and paste many at once.
class ListEditor : public QWidget {
    Q_OBJECT
public:
    /// With `splitsAtCommas`, commas separate items as line ends do.
    ListEditor(const QString& label, bool splitsAtCommas, QWidget* parent = nullptr);

    /// Makes it a list of paths, to which dropped files are added.
    void acceptFiles();

    TextList items() const;
    void setItems(const TextList& items);
    /// The focusable widgets, in tab order.
    QWidgetList controls() const;

Q_SIGNALS:
    /// `typed` for a keystroke within an item.
    void edited(bool typed);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    bool handleKey(const QKeyEvent& key);
    bool handleDrop(QDropEvent& drop);
    void insert(int row, const QString& text);
    void add();
    void removeSelected();
    void moveCurrent(int by);
    void paste();
    void finishItem();
    void refresh();
    void emitEdited(bool typed);

    bool splitsAtCommas_;
    bool acceptsFiles_ = false;
    bool isUpdating_ = false;  ///< the current change is not the user's
    QListWidget* list_;
    QToolButton* add_;
    QToolButton* remove_;
    QToolButton* up_;
    QToolButton* down_;
};

}  // namespace reelsmith
