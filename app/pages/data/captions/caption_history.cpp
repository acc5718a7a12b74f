#include "app/pages/data/captions/caption_history.h"

#include <QCoreApplication>
#include <QElapsedTimer>
#include <QKeyEvent>

#include <atomic>

#include "app/core/async/thread_pool.h"

namespace reelsmith {

struct CaptionHistory::Step {
    /// Applies or reverts this step on disk.
    void apply(bool forwards, std::shared_ptr<const CaptionStore>& captionStore,
               const WriteProgress& progress) {
        if (isApplied == forwards || isNoOp) return;
        const auto next =
            captionStore && !isRewrite ? std::make_shared<CaptionStore>(*captionStore) : nullptr;
        if (makeChanges) {
            isNoOp = true;
            if (!next) throw BadInput("the captions are being read again");
            patches = next->write(std::exchange(makeChanges, {})(*next), progress);
            isNoOp = patches.empty();
        } else {
            std::vector<FilePatch> toApply = patches;
            if (!forwards) std::ranges::transform(patches, toApply.begin(), &FilePatch::reversed);
            next ? next->apply(toApply, progress) : applyPatches(toApply, {}, progress);
        }
        isApplied = forwards;
        captionStore = next;
    }

    EditFunction makeChanges;  // until it has been run
    std::vector<FilePatch> patches;
    std::function<void()> saved;
    bool isRewrite = false;
    std::atomic<bool> isApplied = false;
    std::atomic<bool> isNoOp = false;  // it failed, or changed nothing
};

class CaptionHistory::Command : public QUndoCommand {
public:
    Command(const QString& title, CaptionHistory* history, std::shared_ptr<Step> step)
        : QUndoCommand(title), history_(history), step_(std::move(step)) {}

    const Step& step() const { return *step_; }
    void redo() override { apply(true); }
    void undo() override { apply(false); }

private:
    void apply(bool forwards) {
        setObsolete(step_->isNoOp);
        if (!isObsolete() && !history_->isSyncing_) history_->enqueue(step_, forwards);
    }

    CaptionHistory* history_;
    std::shared_ptr<Step> step_;
};

CaptionHistory::CaptionHistory(QObject* parent) : QObject(parent), stack_(new QUndoStack(this)) {
    stack_->setObjectName("undo");
    stack_->setUndoLimit(1000);
    writer_.setMaxThreadCount(1);
    setCaptions(nullptr);
}

CaptionHistory::~CaptionHistory() {
    writer_.waitForDone();
}

void CaptionHistory::waitForDone() {
    while (isBusy())
        QCoreApplication::processEvents(QEventLoop::ExcludeUserInputEvents | QEventLoop::WaitForMoreEvents);
}

void CaptionHistory::setCaptions(std::shared_ptr<const CaptionStore> captionStore) {
    store_ = std::make_shared<SharedStore::element_type>(std::move(captionStore));
}

bool CaptionHistory::handleUndoKey(const QKeyEvent& press) {
    const bool undoes = press.matches(QKeySequence::Undo);
    if (!undoes && !press.matches(QKeySequence::Redo)) return false;
    undoes ? stack_->undo() : stack_->redo();
    return true;
}

void CaptionHistory::edit(const QString& title, EditFunction makeChanges, std::function<void()> saved) {
    auto step = std::make_shared<Step>();
    step->makeChanges = std::move(makeChanges);
    step->saved = std::move(saved);
    stack_->push(new Command(title, this, std::move(step)));
}

void CaptionHistory::rewrite(const QString& title, std::vector<FilePatch> patches) {
    auto step = std::make_shared<Step>();
    step->patches = std::move(patches);
    step->isRewrite = true;
    stack_->push(new Command(title, this, std::move(step)));
}

void CaptionHistory::enqueue(const std::shared_ptr<Step>& step, bool forwards) {
    if (pendingWrites_++ == 0) Q_EMIT busyChanged();
    struct Outcome {
        std::shared_ptr<const CaptionStore> captionStore;
        bool isStale = false;
    };
    const auto outcome = std::make_shared<Outcome>();
    const auto write = [=, this, store = store_] {
        QElapsedTimer sinceProgress;
        sinceProgress.start();
        try {
            step->apply(forwards, *store, [&](double fraction) {
                if (!sinceProgress.hasExpired(500)) return;
                sinceProgress.restart();
                Q_EMIT progressChanged(static_cast<int>(100 * fraction));
            });
        } catch (const ChangedOnDisk&) {
            outcome->isStale = true;
            throw;
        }
        outcome->captionStore = *store;
    };
    runInThreadPool(&writer_, this, write, [=, this, store = store_](const ErrorMessage& error) {
        if (error) {
            const QString message = forwards ? tr("Nothing was saved: %1.") : tr("Nothing was undone: %1.");
            Q_EMIT failed(message.arg(*error), outcome->isStale);
        } else {
            if (outcome->captionStore && store == store_) Q_EMIT captionsChanged(outcome->captionStore);
            if (step->isRewrite) Q_EMIT filesRewritten();
            if (step->saved) std::exchange(step->saved, {})();
        }
        if (--pendingWrites_ == 0) syncStack();
    });
}

void CaptionHistory::syncStack() {
    const auto stepAt = [&](int index) -> const Step& {
        return dynamic_cast<const Command&>(*stack_->command(index)).step();
    };
    isSyncing_ = true;
    while (stack_->index() > 0 && stepAt(stack_->index() - 1).isNoOp) stack_->undo();  // which deletes it
    int applied = stack_->count();
    while (applied > 0 && !stepAt(applied - 1).isApplied) --applied;
    stack_->setIndex(applied);
    isSyncing_ = false;
    Q_EMIT busyChanged();
}

}  // namespace reelsmith
