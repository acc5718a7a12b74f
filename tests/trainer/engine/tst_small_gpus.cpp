// Narrow storage and block swapping in whole runs, and in `sample`.

#include "tests/support/ranks.h"
#include "trainer/config/loader.h"
#include "trainer/engine/device/memory.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_small_gpus {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Demo {
    std::string file;
    TextList settings;  ///< which make it small
};

Demo motionDemo() {
    return {"animatediff.yaml", {"data.path=demo://falling-shapes", "data.frames=2"}};
}

/// With an adapter on the last layer too, so that the blocks matter even if that starts at zero.
Demo wanDemo() {
    return {"wan.yaml", {"data.frames=5", "model.lora_targets=[attn, ffn, proj_out]", "optimizer.lr=2e-2"}};
}

void addDemos() {
    QTest::addColumn<Demo>("demo");
    QTest::newRow("animatediff") << motionDemo();
    QTest::newRow("wan") << wanDemo();
}

TextList settingsOf(const Demo& demo, const TextList& more) {
    const TextList quick{"data.width=32",     "data.height=32",    "cache.mode=off",
                         "train.steps=3",     "optimizer.lr=1e-3", "optimizer.warmup_steps=0",
                         "preview.every=0",   "preview.steps=2",   "preview.prompts=[a red circle]",
                         "checkpoint.every=0"};
    return joined(joined(joined(quick, onRanks(1)), demo.settings), more);
}

Config configOf(const Demo& demo, const TextList& more) {
    return loadConfig(recipeCatalog(), inSource("configs/demo") / demo.file, settingsOf(demo, more));
}

ExitCode trainHere(const Demo& demo, const RunFolder& run, const TextList& more,
                   const TrainingHooks& hooks = {}) {
    Log log;
    return train(Job(configOf(demo, more), makeRecipe, log), run, log, hooks);
}

std::vector<double> lossesWith(const Demo& demo, const TextList& more) {
    const Scratch scratch;
    trainHere(demo, RunFolder(scratch.path()), more);
    return column(RunFolder(scratch.path()), "loss");
}

TextList withSettings(TextList arguments, const TextList& settings) {
    for (const std::string& setting : settings) arguments.insert(arguments.end(), {"--set", setting});
    return arguments;
}

TextList smallest() {
    return {"train.frozen_precision=int8", "train.resident_blocks=3"};
}

std::vector<uint8_t> firstVideoIn(const fs::path& folder) {
    for (const auto& entry : fs::directory_iterator(folder)) {
        if (entry.path().extension() == ".mp4") return pixelsOf(entry.path());
    }
    throw std::runtime_error("no video in " + folder.string());
}

}  // namespace

class TestSmallGpus : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void swappingChangesNoBitAndNarrowingLittle_data() { addDemos(); }

    void swappingChangesNoBitAndNarrowingLittle() {
        QFETCH(Demo, demo);
        const std::vector<double> plain = lossesWith(demo, {});
        QCOMPARE(plain.size(), 3U);
        QVERIFY(lossesWith(demo, {"train.resident_blocks=2"}) == plain);
        QVERIFY(lossesWith(demo, {"train.resident_blocks=3", "train.activation_checkpointing=true"}) ==
                lossesWith(demo, {"train.activation_checkpointing=true"}));
        for (const std::string precision : {"bf16", "int8", "nf4"}) {
            const double gap =
                largestRelativeGap(lossesWith(demo, {"train.frozen_precision=" + precision}), plain);
            qInfo("%s: losses within %.1e", precision.c_str(), gap);
            QVERIFY(gap < (precision == "nf4" ? 0.1 : 0.02));
            QVERIFY(gap > 0 || precision == "bf16");  // a model's file may be in bf16 already
        }
    }

    void aRunContinuesToTheSameBitsWithOtherBlocksResident_data() { addDemos(); }

    void aRunContinuesToTheSameBitsWithOtherBlocksResident() {
        QFETCH(Demo, demo);
        const Scratch scratch;
        const RunFolder whole(scratch / "whole");
        const RunFolder run(scratch / "broken");
        QCOMPARE(trainHere(demo, whole, {"train.frozen_precision=int8"}), ExitCode::Done);
        QCOMPARE(trainHere(demo, run, smallest(), atStep(1, [&] { sendRequest(run, Request::Stop); })),
                 ExitCode::Unfinished);
        QCOMPARE(trainHere(demo, run, joined(smallest(), {"train.resident_blocks=2"})), ExitCode::Done);
        QVERIFY(sameState(run.checkpoint(3), whole.checkpoint(3)));
    }

    void ranksTrainAsOneDoes_data() {
        QTest::addColumn<Demo>("demo");
        QTest::addColumn<TextList>("ranks");
        const TextList recomputed{"train.activation_checkpointing=true"};
        QTest::newRow("ddp") << wanDemo() << onRanks(2, "ddp");
        QTest::newRow("zero2") << wanDemo() << joined(onRanks(2, "zero2"), recomputed);
        QTest::newRow("full") << motionDemo() << onRanks(2, "full");
        QTest::newRow("hybrid") << wanDemo() << joined(onRanks(4, "hybrid"), recomputed);
    }

    void ranksTrainAsOneDoes() {
        QFETCH(Demo, demo);
        QFETCH(TextList, ranks);
        const Scratch scratch;
        const Outcome outcome =
            engine(withSettings({"train", inSource("configs/demo") / demo.file, "--run-dir", scratch.path()},
                                settingsOf(demo, joined(joined(smallest(), {"preview.every=3"}), ranks))));
        VERIFY_EXIT(outcome, 0);
        QVERIFY(largestRelativeGap(column(RunFolder(scratch.path()), "loss"), lossesWith(demo, smallest())) <
                1e-5);
    }

    void sampleKeepsTheWeightsAsTheRunDid_data() { addDemos(); }

    // The run's own preview had its trained tensors in fp32, and the frozen ones in 8 bits.
    void sampleKeepsTheWeightsAsTheRunDid() {
        QFETCH(Demo, demo);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        QCOMPARE(trainHere(demo, run, joined(smallest(), {"preview.every=3"})), ExitCode::Done);
        const auto sampled = [&](const char* name, const TextList& settings) {
            const Outcome outcome =
                engine(withSettings({"sample", run.root(), "--out", scratch / name}, settings));
            if (outcome.status != 0) throw std::runtime_error(outcome.err);
            return firstVideoIn(scratch / name);
        };
        const std::vector<uint8_t> preview = firstVideoIn(run.sample(3));
        QVERIFY(sampled("same", {}) == preview);
        QVERIFY(sampled("offloaded", {"parallel.offload_frozen=true"}) == preview);
        QVERIFY(sampled("wide", {"train.frozen_precision=fp32"}) != preview);
    }

    void oneResidentBlockIsRefused() {
        Log log;
        VERIFY_CONTAINS(
            complaint([&] { Job(configOf(motionDemo(), {"train.resident_blocks=1"}), makeRecipe, log); }),
            "train.resident_blocks: must be at least 2");
    }

    void theMemoryLineKnowsWhereTheWeightsAre() {
        const auto line = [](const TextList& settings) {
            Log log;
            const auto facts = Job(configOf(motionDemo(), settings), makeRecipe, log).describe();
            return std::map(facts.begin(), facts.end()).at("Memory");
        };
        QVERIFY(line({}).ends_with("before activations"));
        QVERIFY(line({"train.resident_blocks=2"}).ends_with("on the host"));
        QVERIFY(std::stod(line({"train.frozen_precision=int8"})) <
                std::stod(line({"train.frozen_precision=bf16"})));
        QVERIFY(std::stod(line({"train.frozen_precision=bf16"})) < std::stod(line({})));
    }

    void runningOutOfMemoryNamesWhatIsStillToBeHad() {
        const auto advice = [](const char* error, const TextList& settings) {
            return describeFailure(std::runtime_error(error), configOf(motionDemo(), settings),
                                   Activity::Sampling);
        };
        VERIFY_CONTAINS(
            advice("CUDA error: out of memory", {}),
            "set train.resident_blocks, to as few as 2; set train.frozen_precision to bf16 or int8");
        VERIFY_CONTAINS(
            advice("CUDA error: out of memory", smallest()),
            "lower train.resident_blocks from 3; set train.frozen_precision to nf4; lower data.frames");
        QVERIFY(advice("can't allocate memory", {}).find("resident_blocks") == std::string::npos);
    }
};

REGISTER_TEST(TestSmallGpus)

}  // namespace tst_small_gpus

#include "tst_small_gpus.moc"
