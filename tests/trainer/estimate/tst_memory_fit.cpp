// The plans that `auto` makes, for a run whose memory is a known sum.

#include "tests/support/estimates.h"
#include "tests/support/ranks.h"
#include "trainer/estimate/memory_fit.h"
#include "trainer/weights/forward_context.h"

namespace tst_memory_fit {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr int64_t blocks = 16;

/// Each block has 10 of weights, and activations of 100, or 4 if checkpointed selectively, or 2 if fully.
int64_t trainingBytes(const Config& config) {
    const MemoryPlan plan = MemoryPlan::from(config, at::kCUDA);
    using enum MemoryPlan::Checkpointing;
    const auto orAll = [](int64_t count) { return count == 0 ? blocks : count; };
    const int64_t checkpointed = plan.checkpointing == None ? 0 : orAll(plan.checkpointedBlocks);
    return 10 * orAll(plan.residentBlocks) + checkpointed * (plan.checkpointing == Full ? 2 : 4) +
           (blocks - checkpointed) * 100;
}

struct Machine {
    int64_t usable;  ///< nine tenths of the card
    int64_t encodingBytes = 0;
    int64_t encoderBlockBytes = 0;
    int64_t previewBytes = 0;  ///< beside the weights
    double hostBytes = 1000;   ///< free
    double programBytes = 0;   ///< on the host, beside the swapped blocks
    TextList settings;
};

}  // namespace

class TestMemoryFit : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void savesOnlyWhatItMust_data() {
        QTest::addColumn<Machine>("machine");
        QTest::addColumn<std::string>("plan");
        const auto row = [](const char* name, const Machine& machine, const std::string& plan) {
            QTest::newRow(name) << machine << plan;
        };
        row("room for all", {1800}, "recomputes nothing");
        row("room for half", {1008}, "recomputes the first 8 blocks, except for attention");
        row("room for the weights", {225}, "recomputes every block, except for attention");
        row("swapping comes before repeating attention", {180},
            "recomputes every block, except for attention; swaps all but 11 blocks");
        row("unless the host is too small", {.usable = 180, .hostBytes = 30},
            "recomputes every block; swaps all but 14 blocks");
        row("or would be nearly full", {.usable = 180, .hostBytes = 52},
            "recomputes every block; swaps all but 14 blocks");
        row("a tenth of the host to spare is enough", {.usable = 180, .hostBytes = 56},
            "recomputes every block, except for attention; swaps all but 11 blocks");
        row("a full host does not matter if nothing is swapped", {.usable = 225, .programBytes = 990},
            "recomputes every block, except for attention");
        row("or swapping is off", {.usable = 198, .settings = {"train.resident_blocks=0"}},
            "recomputes every block");
        row("no room for attention", {72}, "recomputes every block; swaps all but 4 blocks");
        row("no room at all", {36},
            "recomputes every block; swaps all but 2 blocks; swaps all but 2 of an encoder's blocks");
        row("encoding fills the card anyway", {.usable = 207, .encodingBytes = 228},
            "recomputes every block, except for attention");
        row("an encoder swaps by itself", {.usable = 225, .encoderBlockBytes = 20},
            "recomputes every block, except for attention; swaps all but 11 of an encoder's blocks");
        row("room is left for a preview that is asked for",
            {.usable = 225, .previewBytes = 100, .settings = {"preview.every=0"}},
            "recomputes every block, except for attention; swaps all but 12 blocks; swaps all but 2 of an "
            "encoder's blocks");
        row("unless none could fit", {.usable = 225, .previewBytes = 300, .settings = {"preview.every=0"}},
            "recomputes every block, except for attention; swaps all but 2 of an encoder's blocks");
        row("a fixed setting stays", {.usable = 1800, .settings = {"train.activation_checkpointing=true"}},
            "recomputes every block");
    }

    void savesOnlyWhatItMust() {
        QFETCH(Machine, machine);
        Log log;
        Job job(quickDemo(joined(
                    {"train.activation_checkpointing=auto", "train.resident_blocks=auto", "preview.every=2"},
                    machine.settings)),
                makeRecipe, log);
        job.compute.device = Device(at::kCUDA, 0);
        const auto peak = [&](const Config& config) {
            const int64_t encoderBlocks = config.integer("train.resident_encoder_blocks");
            const int64_t encoding =
                machine.encodingBytes +
                machine.encoderBlockBytes * (encoderBlocks == 0 ? blocks : encoderBlocks);
            const int64_t resident = config.integer("train.resident_blocks");
            const int64_t previews = config.span("preview.every").amount > 0
                                         ? machine.previewBytes + 10 * (resident == 0 ? blocks : resident)
                                         : 0;
            const int64_t bytes = std::max({trainingBytes(config), encoding, previews});
            return Peak{.bytes = bytes, .withoutSlack = bytes};
        };
        const auto hostShare = [&](const Config& config) {
            const int64_t resident = config.integer("train.resident_blocks");
            const double swapped = resident == 0 ? 0 : static_cast<double>(10 * (blocks - resident));
            return (machine.programBytes + swapped) / machine.hostBytes;
        };
        QTEST(fitMemoryPlan(job, machine.usable * 10 / 9, {peak, hostShare, blocks, blocks}).describe(),
              "plan");
    }

    void aRunStoresAutoAndGivesTheSameLosses_data() {
        QTest::addColumn<TextList>("ranks");
        QTest::newRow("one rank") << TextList();
        for (const std::string kind : {"threads", "processes"})
            QTest::newRow(kind.c_str())
                << TextList{"devices=[cpu,cpu]", "train.batch_size=1", "parallel.ranks=" + kind};
    }

    void aRunStoresAutoAndGivesTheSameLosses() {
        QFETCH(TextList, ranks);
        const Scratch scratch;
        const RunFolder run(scratch / "auto");
        const TextList automatic{"train.activation_checkpointing=auto", "train.resident_blocks=auto"};
        VERIFY_EXIT(engine(demoArguments("train", run.root(), joined(ranks, automatic))), 0);
        VERIFY_EXIT(engine(demoArguments("train", scratch / "plain", ranks)), 0);
        QCOMPARE(column(run, "loss"), column(RunFolder(scratch / "plain"), "loss"));
        QVERIFY(readText(run.log()).find("Memory plan: recomputes nothing") != std::string::npos);
        QVERIFY(MemoryPlan::choosesCheckpointing(loadConfig(recipeCatalog(), run.config(), {})));
    }

    void aStepThatRunsOutOfMemoryIsTakenAgain_data() {
        QTest::addColumn<std::string>("mode");
        QTest::addColumn<ExitCode>("exit");
        QTest::newRow("auto") << std::string("auto") << ExitCode::Done;
        QTest::newRow("not against a fixed setting") << std::string("false") << ExitCode::Failed;
    }

    // In the backward pass of a second micro-batch, when there are gradients already.
    void aStepThatRunsOutOfMemoryIsTakenAgain() {
        QFETCH(std::string, mode);
        int passes = 0;
        const LossFilter runOut = [&](const Batch&, const Tensor& loss) {
            if (++passes >= 4 && !ForwardContext::current().gradientCheckpointing)
                loss.register_hook(
                    [](const Tensor&) { TORCH_CHECK_WITH(OutOfMemoryError, false, "CUDA out of memory"); });
            return loss;
        };
        const auto make = [&](const Config& config, Log& log) -> std::unique_ptr<Recipe> {
            return std::make_unique<FilteredRecipe>(makeRecipe(config, log), runOut);
        };
        Log log;
        Job job(quickDemo({"train.accumulate=2", "train.activation_checkpointing=" + mode}), make, log);
        job.memoryPlan = {};
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const ExitCode exit = train(job, run, log);
        QTEST(exit, "exit");
        if (exit != ExitCode::Done) return;
        QVERIFY(readText(run.log()).find("from here the run recomputes every block") != std::string::npos);
        QVERIFY(largestRelativeGap(column(run, "loss"), lossesOf({"train.accumulate=2"})) < 1e-6);
    }

    void checkEstimatesThePlanThatFits() {
        const auto reportFor = [](const std::string& mode, int64_t memory) {
            return reportOn(quickDemo({"train.activation_checkpointing=" + mode, "train.batch_size=512"}),
                            {.memory = memory, .onGpu = true});
        };
        const int64_t whole = reportFor("false", plenty).estimate.value().peakBytes;
        const int64_t lean = reportFor("true", plenty).estimate.value().peakBytes;
        const int64_t card = std::midpoint(whole, lean) * 10 / 9;
        QCOMPARE_LT(card, whole);
        const CheckReport report = reportFor("auto", card);
        QCOMPARE(report.verdict, Verdict::Ready);
        QCOMPARE_GT(report.estimate.value().peakBytes, lean);
        QVERIFY(std::ranges::any_of(
            report.facts, [](const auto& fact) { return fact.second.starts_with("recomputes the first"); }));
    }
};

REGISTER_TEST(TestMemoryFit)

}  // namespace tst_memory_fit

#include "tst_memory_fit.moc"
