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
    using EditFunction = std::function<std::vector<CaptionStore::Change>(const CaptionStore&)>;

    explicit CaptionHistory(QObject* parent = nullptr);
    ~CaptionHistory() override;
    Q_DISABLE_COPY_MOVE(CaptionHistory)

    QUndoStack* stack() const { return stack_; }
    bool isBusy() const { return pendingWrites_ > 0; }
    /// Null while there is none. Earlier edits can still be undone, since they refer to files and not to
    /// clips.
    void setCaptions(std::shared_ptr<const CaptionStore> captionStore);

    /// Waits until all writes have been reported, processing events other than user input.
    void waitForDone();

    /// Undoes or redoes if `press` is that shortcut. For editors, which would otherwise consume it.
    bool handleUndoKey(const QKeyEvent& press);

    /// Needs captions to be set. `saved` is called after captionsChanged().
    void edit(const QString& title, EditFunction makeChanges, std::function<void()> saved = {});
    /// Changes files in a way that decides what the dataset is, so it needs no captions to be set.
    void rewrite(const QString& title, std::vector<FilePatch> patches);

Q_SIGNALS:
    /// A rewrite() has been done or undone, and the dataset has to be read again.
    void filesRewritten();
    void captionsChanged(const std::shared_ptr<const reelsmith::CaptionStore>& captionStore);
    /// `isStale`: the loaded captions no longer match the disk.
    void failed(const QString& message, bool isStale);
    void busyChanged();
    /// Emitted periodically during a long write.
    void progressChanged(int percent);

private:
    struct Step;
    class Command;
    /// Accessed only by the writer thread.
    using SharedStore = std::shared_ptr<std::shared_ptr<const CaptionStore>>;

    void enqueue(const std::shared_ptr<Step>& step, bool forwards);
    void syncStack();

    QUndoStack* stack_;
    SharedStore store_;
    QThreadPool writer_;
    int pendingWrites_ = 0;
    bool isSyncing_ = false;
};

}  // namespace reelsmith
