// What the engine promises of every recipe. A new one adds a row to recipe_cases.h.

#include "tests/support/ranks.h"
#include "tests/support/recipe_cases.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_every_recipe {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr int64_t steps = 4;

/// A rate at which a wrong gradient shows in the next loss.
TextList settingsOf(const RecipeCase& row, const TextList& ranks) {
    const TextList common{fmt::format("train.steps={}", steps), "train.accumulate=1", "optimizer.lr=1e-3",
                          "optimizer.warmup_steps=0",           "preview.every=0",    "checkpoint.every=0"};
    return joined(joined(common, row.settings), ranks);
}

ExitCode trainHere(const RecipeCase& row, const RunFolder& folder, const TrainingHooks& hooks = {}) {
    Log log;
    return train(Job(loadConfig(recipeCatalog(), row.file(), settingsOf(row, onRanks(1))), makeRecipe, log),
                 folder, log, hooks);
}

}  // namespace

class TestEveryRecipe : public QObject {
    Q_OBJECT

    Scratch references_;

    RunFolder unbroken(const RecipeCase& row) {
        RunFolder run(references_ / row.name);
        if (!run.containsRun()) trainHere(row, run);
        return run;
    }

private Q_SLOTS:
    void noneIsLeftOut() {
        std::set<std::string> covered;
        for (const RecipeCase& row : recipeCases())
            covered.insert(loadConfig(recipeCatalog(), row.file(), {}).schema().recipe);
        for (const Schema& schema : recipeCatalog())
            QVERIFY2(covered.contains(schema.recipe), schema.recipe.c_str());
    }

    void aStoppedRunContinuesToTheSameBits_data() {
        QTest::addColumn<RecipeCase>("row");
        for (const RecipeCase& row : recipeCases()) QTest::newRow(row.name.c_str()) << row;
    }

    void aStoppedRunContinuesToTheSameBits() {
        QFETCH(RecipeCase, row);
        const Scratch scratch;
        const RunFolder run(scratch.path());
        // The step under way is finished first.
        QCOMPARE(trainHere(row, run, atStep(row.stop - 1, [&] { sendRequest(run, Request::Stop); })),
                 ExitCode::Unfinished);
        const int64_t stoppedAt = run.checkpointSteps().at(0);
        QCOMPARE(trainHere(row, run), ExitCode::Done);
        QCOMPARE(column(run, "loss"), column(unbroken(row), "loss"));
        QVERIFY(sameState(run.checkpoint(steps), unbroken(row).checkpoint(steps)));
        QVERIFY(stoppedAt == row.stop && column(run, "grad_norm").back() > 0);
    }

    void reportsItsUtilisation_data() { aStoppedRunContinuesToTheSameBits_data(); }

    void reportsItsUtilisation() {
        QFETCH(RecipeCase, row);
        const RunFolder run = unbroken(row);
        const std::vector<double> mfu = column(run, "mfu");
        QCOMPARE(std::ssize(mfu), steps);
        QVERIFY(std::ranges::min(mfu) > 0 && std::isfinite(std::ranges::max(mfu)));
        QCOMPARE(column(run, "samples_per_device_second"), column(run, "samples_per_second"));
    }

    void twoRanksTrainAsOneDoes_data() {
        QTest::addColumn<RecipeCase>("row");
        QTest::addColumn<std::string>("strategy");
        for (const RecipeCase& row : recipeCases()) {
            for (const std::string strategy : {"ddp", "full"})
                QTest::addRow("%s under %s", row.name.c_str(), strategy.c_str()) << row << strategy;
        }
    }

    void twoRanksTrainAsOneDoes() {
        QFETCH(RecipeCase, row);
        QFETCH(std::string, strategy);
        const Scratch scratch;
        TextList arguments{"train", row.file(), "--run-dir", scratch.path()};
        for (const std::string& setting : settingsOf(row, onRanks(2, strategy)))
            arguments.insert(arguments.end(), {"--set", setting});
        const Outcome outcome = engine(arguments);
        VERIFY_EXIT(outcome, 0);
        for (const char* metric : {"loss", "grad_norm"}) {
            const double gap =
                largestRelativeGap(column(RunFolder(scratch.path()), metric), column(unbroken(row), metric));
            qInfo("%s within %.0e", metric, gap);
            QVERIFY(gap < 1e-4);
        }
    }
};

REGISTER_TEST(TestEveryRecipe)

}  // namespace tst_every_recipe

#include "tst_every_recipe.moc"
