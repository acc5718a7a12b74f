#pragma once

#include <QThreadPool>
#include <QUndoStack>

#include "trainer/dataset/captions/caption_store.h"

class QKeyEvent;

namespace reelsmith {

/// Writes edits to captions, and their undoing, in order and off the GUI thread. Unlike AsyncTask it drops
/// nothing, and is not destroyed before all is written. The stack runs ahead of the disk, and is set right
/// if a write fails.
class CaptionHistory : public QObject {
    Q_OBJECT
public:
    /// Is called on another thread, with the captions as the edits before it have left them.
    using Plan = std::function<std::vector<CaptionStore::Change>(const CaptionStore&)>;

    explicit CaptionHistory(QObject* parent = nullptr);
    ~CaptionHistory() override;
    Q_DISABLE_COPY_MOVE(CaptionHistory)

    QUndoStack* stack() const { return stack_; }
    bool isBusy() const { return outstanding_ > 0; }
    /// Earlier edits can still be undone, as they know files and not clips. Null while there is none.
    void setBook(std::shared_ptr<const CaptionStore> captionStore);

    /// Waits until all is written and has been reported, with the window drawn but deaf.
    void finish();

    /// Undoes or redoes if `press` is the key for that. For editors, which keep those keys from the menu.
    bool answer(const QKeyEvent& press);

    /// Needs a book. `saved` follows bookChanged().
    void edit(const QString& title, Plan plan, std::function<void()> saved = {});

Q_SIGNALS:
    void bookChanged(const std::shared_ptr<const reelsmith::CaptionStore>& captionStore);
    /// `isStale`: the book no longer says what is on the disk.
    void failed(const QString& message, bool isStale);
    void busyChanged();
    /// Now and then, during a write that takes long.
    void progressed(int percent);

private:
    struct Step;
    class Command;
    /// Only the writing thread touches it.
    using Desk = std::shared_ptr<std::shared_ptr<const CaptionStore>>;

    void enqueue(const std::shared_ptr<Step>& step, bool forwards);
    void settle();

    QUndoStack* stack_;
    Desk desk_;
    QThreadPool writer_;
    int outstanding_ = 0;
    bool isSettling_ = false;
};

}  // namespace reelsmith
