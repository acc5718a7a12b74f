#pragma once

#include <QThreadPool>
#include <QUndoStack>

#include "trainer/dataset/captions/caption_store.h"

class QKeyEvent;

namespace reelsmith {

/// The undo stack of caption edits, which it writes in order on a worker thread. Unlike AsyncTask it drops
/// nothing, and its destructor waits. The stack runs ahead of the disk, and is corrected if a write fails.
class CaptionHistory : public QObject {
    Q_OBJECT
public:
    /// Called on the worker thread, with the captions as the previous edits left them.
    using Plan = std::function<std::vector<CaptionStore::Change>(const CaptionStore&)>;

    explicit CaptionHistory(QObject* parent = nullptr);
    ~CaptionHistory() override;
    Q_DISABLE_COPY_MOVE(CaptionHistory)

    QUndoStack* stack() const { return stack_; }
    bool isBusy() const { return outstanding_ > 0; }
    /// Null while there is none. Earlier edits can still be undone, since they refer to files and not to
    /// clips.
    void setBook(std::shared_ptr<const CaptionStore> captionStore);

    /// Waits until all writes have been reported, processing events other than user input.
    void finish();

    /// Undoes or redoes if `press` is that shortcut. For editors, which would otherwise consume it.
    bool answer(const QKeyEvent& press);

    /// Needs captions to be set. `saved` is called after bookChanged().
    void edit(const QString& title, Plan plan, std::function<void()> saved = {});

Q_SIGNALS:
    void bookChanged(const std::shared_ptr<const reelsmith::CaptionStore>& captionStore);
    /// `isStale`: the loaded captions no longer match the disk.
    void failed(const QString& message, bool isStale);
    void busyChanged();
    /// Emitted periodically during a long write.
    void progressed(int percent);

private:
    struct Step;
    class Command;
    /// Accessed only by the writer thread.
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
