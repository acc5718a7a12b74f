#include "tests/support/runs.h"
#include "trainer/base/text/strings.h"

namespace tst_branching {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

TextList parentSettings() {
    return {"checkpoint.every=2", "ema.decay=0.9", "validation.clips=2", "validation.draws=1",
            "preview.every=3"};
}

std::map<fs::path, std::pair<uintmax_t, int64_t>> filesOf(const fs::path& folder) {
    std::map<fs::path, std::pair<uintmax_t, int64_t>> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder))
        files[entry] = {entry.is_directory() ? 0 : entry.file_size(),
                        entry.last_write_time().time_since_epoch().count()};
    return files;
}

Outcome goOn(const RunFolder& run, const TextList& overrides = {}) {
    TextList arguments{"train", run.config(), "--run-dir", run.root()};
    for (const std::string& setting : overrides) arguments.insert(arguments.end(), {"--set", setting});
    return engine(arguments);
}

}  // namespace

class TestBranching : public QObject {
    Q_OBJECT

    Scratch shared_;
    RunFolder parent_{shared_ / "parent"};

    RunFolder copyOfParent(const Scratch& scratch) const {
        fs::copy(parent_.root(), scratch / "old", fs::copy_options::recursive);
        return RunFolder(scratch / "old");
    }

private Q_SLOTS:
    void initTestCase() {
        QCOMPARE(engine(demoArguments("train", parent_.root(), parentSettings())).status, 0);
    }

    void anUnchangedBranchRepeatsItsParentAndLeavesItAlone() {
        const auto before = filesOf(parent_.root());
        const Outcome made = engine({"branch", parent_.root(), "--step", "2"});
        const RunFolder branch(shared_ / "parent-from-2");
        QCOMPARE(made.out, branch.root().string() + "\n");
        QCOMPARE(branch.checkpointSteps(), Steps{2});
        QCOMPARE(branch.sampleSteps(), Steps{0});
        QCOMPARE(column(branch, "loss").size(), 2);
        QCOMPARE(readStatus(branch)->state, RunState::Stopped);
        QVERIFY(fs::equivalent(branch.checkpoint(2) / "unet.safetensors",
                               parent_.checkpoint(2) / "unet.safetensors"));
        VERIFY_CONTAINS(readText(branch.log()), "Branched from step 2 of " + parent_.root().string());

        QCOMPARE(goOn(branch).status, 0);
        QVERIFY(column(branch, "loss") == column(parent_, "loss"));
        QVERIFY(column(branch, "val_loss") == column(parent_, "val_loss"));
        QVERIFY(sameState(branch.checkpoint(6), parent_.checkpoint(6)));
        QVERIFY(filesOf(parent_.root()) == before);
        QCOMPARE(trimmed(engine({"branch", parent_.root(), "--step", "2"}).out),
                 branch.root().string() + "-2");
    }

    void pruningInEitherRunDoesNotHarmTheOther() {
        const Scratch scratch;
        const RunFolder old = copyOfParent(scratch);
        const RunFolder first(scratch / "first");
        const RunFolder second(scratch / "second");
        for (const RunFolder& branch : {first, second})
            QCOMPARE(engine({"branch", old.root(), "--step", "4", "--run-dir", branch.root()}).status, 0);

        QCOMPARE(goOn(first, {"checkpoint.keep=1", "checkpoint.keep_best=0", "optimizer.lr=0.01"}).status, 0);
        QCOMPARE(first.checkpointSteps(), Steps{6});
        QVERIFY(column(first, "loss").back() != column(old, "loss").back());
        QCOMPARE(verifyCheckpoint(old.checkpoint(4), CheckpointScope::Everything).step, 4);

        QCOMPARE(pruneCheckpoints(old, {.last = 1}), (Steps{2, 4}));
        QCOMPARE(verifyCheckpoint(second.checkpoint(4), CheckpointScope::Everything).step, 4);
    }

    void takesTheSettingsOfThatStepAndThePathsOfToday() {
        const Scratch scratch;
        const RunFolder old = copyOfParent(scratch);
        const std::string model = quickDemo().text("model.path");
        writeAtomically(old.config(), replaceAll(replaceAll(readText(old.config()), model, "/moved"),
                                                 "decay: 0.9", "decay: 0.5"));
        QCOMPARE(engine({"branch", old.root(), "--step", "best", "--run-dir", scratch / "new"}).status, 0);
        const RunFolder branch(scratch / "new");
        QCOMPARE(branch.checkpointSteps(), Steps{bestCheckpoints(old).front()});
        VERIFY_CONTAINS(readText(branch.config()), "/moved");
        VERIFY_CONTAINS(readText(branch.config()), "decay: 0.9");
    }

    void refusesWhatCannotBeBranchedAndMakesNothing() {
        const Scratch scratch;
        const RunFolder old = copyOfParent(scratch);
        scratch.write("used/notes.txt", "mine");
        fs::resize_file(old.checkpoint(2) / "unet.safetensors", 100);
        fs::remove(old.checkpoint(4) / "optimizer-denoiser.safetensors");
        const auto before = filesOf(scratch.path());
        const auto refusal = [&](const fs::path& run, const char* step, const fs::path& folder) {
            const Outcome outcome = engine({"branch", run, "--step", step, "--run-dir", folder});
            return outcome.status == 2 ? outcome.err : "not refused";
        };
        VERIFY_CONTAINS(refusal(old.root(), "5", scratch / "new"), "the run has 2, 4, 6");
        VERIFY_CONTAINS(refusal(old.root(), "2", scratch / "new"), "has 100 bytes");
        VERIFY_CONTAINS(refusal(old.root(), "4", scratch / "new"), "is missing");
        VERIFY_CONTAINS(refusal(old.root(), "6", scratch / "used"), "is in use");
        VERIFY_CONTAINS(refusal(old.root(), "6", old.root() / "inner"), "is within the run");
        VERIFY_CONTAINS(refusal(scratch / "used", "6", scratch / "new"), "is not a run folder");
        QVERIFY(filesOf(scratch.path()) == before);
    }
};

REGISTER_TEST(TestBranching)

}  // namespace tst_branching

#include "tst_branching.moc"
