#include "app/pages/data/captions/caption_history.h"

#include <QCoreApplication>
#include <QElapsedTimer>
#include <QKeyEvent>

#include <atomic>

#include "app/core/async/thread_pool.h"

namespace reelsmith {

struct CaptionHistory::Step {
    /// Applies or reverts this step on disk.
    void go(bool forwards, std::shared_ptr<const CaptionStore>& captionStore, const WriteProgress& progress) {
        if (isApplied == forwards || isVoid) return;
        const auto next = captionStore ? std::make_shared<CaptionStore>(*captionStore) : nullptr;
        if (plan) {
            isVoid = true;
            patches = next->write(std::exchange(plan, {})(*next), progress);
            isVoid = patches.empty();
        } else {
            std::vector<FilePatch> wanted = patches;
            if (!forwards) std::ranges::transform(patches, wanted.begin(), &FilePatch::reversed);
            next ? next->apply(wanted, progress) : applyPatches(wanted, {}, progress);
        }
        isApplied = forwards;
        captionStore = next;
    }

    Plan plan;  // until it has been run
    std::vector<FilePatch> patches;
    std::function<void()> saved;
    std::atomic<bool> isApplied = false;
    std::atomic<bool> isVoid = false;  // it failed, or changed nothing
};

class CaptionHistory::Command : public QUndoCommand {
public:
    Command(const QString& title, CaptionHistory* history, std::shared_ptr<Step> step)
        : QUndoCommand(title), history_(history), step_(std::move(step)) {}

    const Step& step() const { return *step_; }
    void redo() override { go(true); }
    void undo() override { go(false); }

private:
    void go(bool forwards) {
        setObsolete(step_->isVoid);
        if (!isObsolete() && !history_->isSettling_) history_->enqueue(step_, forwards);
    }

    CaptionHistory* history_;
    std::shared_ptr<Step> step_;
};

CaptionHistory::CaptionHistory(QObject* parent) : QObject(parent), stack_(new QUndoStack(this)) {
    stack_->setObjectName("undo");
    stack_->setUndoLimit(1000);
    writer_.setMaxThreadCount(1);
    setBook(nullptr);
}

CaptionHistory::~CaptionHistory() {
    writer_.waitForDone();
}

void CaptionHistory::finish() {
    while (isBusy())
        QCoreApplication::processEvents(QEventLoop::ExcludeUserInputEvents | QEventLoop::WaitForMoreEvents);
}

void CaptionHistory::setBook(std::shared_ptr<const CaptionStore> captionStore) {
    desk_ = std::make_shared<Desk::element_type>(std::move(captionStore));
}

bool CaptionHistory::answer(const QKeyEvent& press) {
    const bool undoes = press.matches(QKeySequence::Undo);
    if (!undoes && !press.matches(QKeySequence::Redo)) return false;
    undoes ? stack_->undo() : stack_->redo();
    return true;
}

void CaptionHistory::edit(const QString& title, Plan plan, std::function<void()> saved) {
    auto step = std::make_shared<Step>();
    step->plan = std::move(plan);
    step->saved = std::move(saved);
    stack_->push(new Command(title, this, std::move(step)));
}

void CaptionHistory::enqueue(const std::shared_ptr<Step>& step, bool forwards) {
    if (outstanding_++ == 0) Q_EMIT busyChanged();
    struct Outcome {
        std::shared_ptr<const CaptionStore> captionStore;
        bool isStale = false;
    };
    const auto outcome = std::make_shared<Outcome>();
    const auto write = [=, this, desk = desk_] {
        QElapsedTimer quiet;
        quiet.start();
        try {
            step->go(forwards, *desk, [&](double share) {
                if (!quiet.hasExpired(500)) return;
                quiet.restart();
                Q_EMIT progressed(static_cast<int>(100 * share));
            });
        } catch (const ChangedOnDisk&) {
            outcome->isStale = true;
            throw;
        }
        outcome->captionStore = *desk;
    };
    runInThreadPool(&writer_, this, write, [=, this, desk = desk_](const ErrorMessage& errorString) {
        if (errorString) {
            const QString message = forwards ? tr("Nothing was saved: %1.") : tr("Nothing was undone: %1.");
            Q_EMIT failed(message.arg(*errorString), outcome->isStale);
        } else {
            if (outcome->captionStore && desk == desk_) Q_EMIT bookChanged(outcome->captionStore);
            if (step->saved) std::exchange(step->saved, {})();
        }
        if (--outstanding_ == 0) settle();
    });
}

void CaptionHistory::settle() {
    const auto stepAt = [&](int index) -> const Step& {
        return dynamic_cast<const Command&>(*stack_->command(index)).step();
    };
    isSettling_ = true;
    while (stack_->index() > 0 && stepAt(stack_->index() - 1).isVoid) stack_->undo();  // which deletes it
    int applied = stack_->count();
    while (applied > 0 && !stepAt(applied - 1).isApplied) --applied;
    stack_->setIndex(applied);
    isSettling_ = false;
    Q_EMIT busyChanged();
}

}  // namespace reelsmith
