// A run writes into its own folder, whatever becomes of the name, and takes only its own checkpoints.

#include "tests/support/runs.h"
#include "trainer/run/control/requests.h"

namespace tst_own_folder {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestOwnFolder : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aRunFollowsItsFolder_data() {
        QTest::addColumn<int>("state");
        QTest::newRow("in a step") << static_cast<int>(RunState::Training);
        QTest::newRow("as it saves") << static_cast<int>(RunState::Saving);
    }

    void aRunFollowsItsFolder() {
        QFETCH(int, state);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const RunFolder renamed(scratch / "renamed");
        const TextList settings{"train.steps=3", "checkpoint.every=1", "preview.every=3"};
        const TrainingHooks hooks =
            atStep(1, [&] { fs::rename(run.root(), renamed.root()); }, static_cast<RunState>(state));
        QCOMPARE(trainDemo(run, settings, hooks), ExitCode::Done);
        QVERIFY(!fs::exists(run.root()));
        QCOMPARE(renamed.checkpointSteps(), (Steps{1, 2, 3}));
        QCOMPARE(renamed.sampleSteps(), (Steps{0, 3}));
        QCOMPARE(readStatus(renamed).value().state, RunState::Finished);
    }

    void aRunWhoseFolderIsDeletedLeavesItsSuccessorAlone() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const RunFolder alone(scratch / "alone");
        const TextList second{"train.steps=1", "optimizer.lr=0.01"};
        trainDemo(alone, second);
        const auto replace = [&] {
            std::error_code busy;  // with a heartbeat
            do fs::remove_all(run.root(), busy);
            while (busy);
            trainDemo(run, second);
        };
        std::string errors;
        Log log([&](Log::Level level, const std::string& line) {
            errors += level == Log::Level::Error ? line : "";
        });
        const Job first(quickDemo({"train.steps=3", "checkpoint.every=2"}), makeRecipe, log);
        QCOMPARE(train(first, run, log, atStep(1, replace)), ExitCode::Failed);
        VERIFY_CONTAINS(errors, "the run in " + run.root().string() + " has been deleted");
        QCOMPARE(run.checkpointSteps(), Steps{1});
        QVERIFY(sameState(run.checkpoint(1), alone.checkpoint(1)));
        QCOMPARE(readStatus(run).value().state, RunState::Finished);
    }

    void anEngineYieldsToOneThatHasTakenItsLock() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const auto takeOver = [&] { writeAtomically(run.lock(), ""); };
        QCOMPARE(trainDemo(run, {"train.steps=2"}, atStep(1, takeOver)), ExitCode::Failed);
        VERIFY_CONTAINS(readText(run.log()), "another engine has taken over");
        QCOMPARE(run.checkpointSteps(), Steps{});
    }

    void anotherRunsCheckpointIsNeverTaken() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const RunFolder other(scratch / "other");
        const RunFolder alone(scratch / "alone");
        trainDemo(other, {"train.steps=3", "checkpoint.every=1", "optimizer.lr=0.01"});
        trainDemo(alone, {"train.steps=2"});
        const auto plant = [&](int64_t step) { fs::copy(other.checkpoint(step), run.checkpoint(step)); };
        QCOMPARE(trainDemo(run, {"train.steps=2"}, atStep(1, [&] { plant(2); })), ExitCode::Done);
        QVERIFY(sameState(run.checkpoint(2), alone.checkpoint(2)));
        QCOMPARE(std::distance(fs::directory_iterator(run.checkpoints()), {}), 2);  // the other is set aside

        plant(3);
        VERIFY_CONTAINS(complaint([&] { trainDemo(run, {"train.steps=4"}); }), "was written by another run");
        VERIFY_CONTAINS(engine({"export", run.root(), "--out", scratch / "out"}).err,
                        "was written by another run");
    }

    void aCheckpointThatWasAskedForIsNeverPruned() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        trainDemo(run, {"train.steps=4", "checkpoint.every=2", "checkpoint.keep=1"},
                  atStep(0, [&] { sendRequest(run, Request::Save); }));
        QCOMPARE(run.checkpointSteps(), (Steps{1, 4}));

        const RunFolder due(scratch / "due");  // at a step that is saved anyway
        trainDemo(due, {"train.steps=4", "checkpoint.every=2", "checkpoint.keep=1"},
                  atStep(1, [&] { sendRequest(due, Request::Save); }));
        QCOMPARE(due.checkpointSteps(), (Steps{2, 4}));
    }

    void aCheckpointThatAnotherRunStartsFromIsNeverPruned() {
        const Scratch scratch;
        const auto trainPose = [&](const char* name, const TextList& settings) {
            const auto cases = recipeCases();
            const RecipeCase& pose = *std::ranges::find(cases, "pose, stage 1", &RecipeCase::name);
            Log log;
            const Config config = loadConfig(
                recipeCatalog(), pose.file(),
                joined(pose.briefSettings(), joined({"devices=cpu", "checkpoint.keep=1"}, settings)));
            return train(Job(config, makeRecipe, log), RunFolder(scratch / name), log);
        };
        const RunFolder first(scratch / "first");
        QCOMPARE(trainPose("first", {"train.steps=1"}), ExitCode::Done);
        QCOMPARE(trainPose("second", {"train.steps=1", "model.checkpoint=" + first.checkpoint(1).string()}),
                 ExitCode::Done);
        QCOMPARE(trainPose("first", {"train.steps=2"}), ExitCode::Done);
        QCOMPARE(first.checkpointSteps(), (Steps{1, 2}));
    }

    void presetsOfLorasKeepEveryCheckpoint() {
        int loras = 0;
        for (const auto& entry : fs::recursive_directory_iterator(inSource("configs"))) {
            if (entry.path().extension() != ".yaml") continue;
            const auto entries = parseConfig(recipeCatalog(), readText(entry), entry).entries;
            if (!entries.contains("model.lora_rank")) continue;
            ++loras;
            QVERIFY2(!entries.contains("checkpoint.keep") || entries.at("checkpoint.keep") == RawValue("0"),
                     entry.path().c_str());
        }
        QVERIFY(loras >= 4);
    }
};

REGISTER_TEST(TestOwnFolder)

}  // namespace tst_own_folder

#include "tst_own_folder.moc"
