// Whole runs with the CUDA implementations of the operators, and their kernels on CPU threads.

#include "tests/support/emulated_gpu.h"
#include "tests/support/ranks.h"
#include "tests/support/runs.h"

namespace tst_cuda_training {

using namespace reelsmith;
using namespace reelsmith::testing;
using ops::cuda::Kernel;

namespace {

struct Curves {
    std::vector<double> losses;
    std::vector<double> gradNorms;
};

/// At a rate at which a wrong gradient, or a stale copy of a weight, shows in the next loss.
Curves trainCase(const RecipeCase& row, const TextList& settings,
                 const std::function<void(Job&)>& change = {}) {
    const TextList common{"train.steps=2", "train.batch_size=2", "optimizer.lr=1e-3", "cache.mode=off",
                          "model.dropout=0"};
    const Scratch scratch;
    const RunFolder run(scratch.path());
    Log log;
    Job job(loadConfig(recipeCatalog(), row.file(),
                       joined(joined(row.briefSettings(), row.supported(common)), settings)),
            makeRecipe, log);
    if (change) change(job);
    if (train(job, run, log) != ExitCode::Done) throw std::runtime_error(readText(run.log()));
    return {column(run, "loss"), column(run, "grad_norm")};
}

RecipeCase caseNamed(const std::string& name) {
    const std::vector<RecipeCase> all = recipeCases();
    return *std::ranges::find(all, name, &RecipeCase::name);
}

void verifyCurves(const Curves& actual, const Curves& expected, double bound) {
    const double gap = std::max(largestRelativeGap(actual.losses, expected.losses),
                                largestRelativeGap(actual.gradNorms, expected.gradNorms));
    qInfo("within %.0e", gap);
    QCOMPARE_LE(gap, bound);
}

}  // namespace

class TestCudaTraining : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyRecipeTrainsAsOnTheCpu_data() {
        QTest::addColumn<RecipeCase>("row");
        for (const RecipeCase& row : recipeCases()) {
            if (row.hasOwnNetworks || row.config == "mae.yaml") QTest::newRow(row.name.c_str()) << row;
        }
    }

    void everyRecipeTrainsAsOnTheCpu() {
        QFETCH(RecipeCase, row);
        const Curves expected = trainCase(row, {});
        const EmulatedGpu gpu;
        verifyCurves(trainCase(row, {}), expected, 1e-3);
        QVERIFY(gpu.launches.contains(Kernel::updateAdamW));
    }

    void wansVariantsUseTheKernelsOfWan() {
        const auto kernelsOf = [](const char* name) {
            const EmulatedGpu gpu;
            trainCase(caseNamed(name), {"model.lora_dropout=0"});
            std::set<Kernel> kernels;
            for (const auto& [kernel, count] : gpu.launches) kernels.insert(kernel);
            return kernels;
        };
        const std::set<Kernel> usual = kernelsOf("wan, LoRA");
        QVERIFY(usual.size() > 3);
        for (const char* name : {"wan, image-to-video", "wan, experts"})
            QVERIFY(std::ranges::includes(kernelsOf(name), usual));
    }

    void theCopiesOfTheWeightsFollowThem_data() {
        QTest::addColumn<RecipeCase>("row");
        for (const char* name : {"autoencoder", "mae", "wan, LoRA", "distill, stopped after it"})
            QTest::newRow(name) << caseNamed(name);
    }

    // Previews swap the average in and drop the copies, so that each step then casts its weights anew.
    void theCopiesOfTheWeightsFollowThem() {
        QFETCH(RecipeCase, row);
        const TextList narrow{"train.activation_checkpointing=selective", "train.steps=3",
                              "train.precision=bf16", "ema.decay=0.5", "ema.start=0"};
        const EmulatedGpu gpu;
        verifyCurves(trainCase(row, narrow), trainCase(row, joined(narrow, {"preview.every=1"})), 0);
    }

    void memorySettingsChangeNoResult_data() {
        QTest::addColumn<TextList>("settings");
        QTest::newRow("all recomputed") << TextList{"train.activation_checkpointing=true"};
        QTest::newRow("the first recomputed")
            << TextList{"train.activation_checkpointing=selective", "train.checkpointed_blocks=1"};
        QTest::newRow("swapped") << TextList{"train.activation_checkpointing=false",
                                             "train.resident_blocks=2"};
    }

    void memorySettingsChangeNoResult() {
        QFETCH(TextList, settings);
        const RecipeCase wan = caseNamed("wan, LoRA");
        const TextList common{"train.precision=bf16", "train.frozen_precision=bf16", "model.lora_dropout=0",
                              "train.activation_checkpointing=false"};
        const EmulatedGpu gpu;
        verifyCurves(trainCase(wan, joined(common, settings)), trainCase(wan, common), 0);
    }

    // The CPU is refused FP8, so the setting is made after that check. Every product takes it here, where a
    // GPU would find none of this model's large enough.
    void theLossesWithFp8FollowThoseInBf16() {
        const RecipeCase wan = caseNamed("wan, LoRA");
        const TextList settings{"train.precision=bf16", "model.lora_dropout=0", "train.steps=12"};
        const EmulatedGpu gpu;
        const Curves expected = trainCase(wan, settings);
        QVERIFY(!gpu.launches.contains(Kernel::castToFp8));
        const Curves actual = trainCase(
            wan, settings, [](Job& job) { job.config = job.config.with("train.fp8_products", true); });
        QVERIFY(gpu.launches.contains(Kernel::castToFp8));
        qInfo("losses within %.1e, and gradient norms within %.1e",
              largestRelativeGap(actual.losses, expected.losses),
              largestRelativeGap(actual.gradNorms, expected.gradNorms));
        QCOMPARE_LE(largestRelativeGap(actual.losses, expected.losses), 0.05);
    }

    void theCpuIsRefusedFp8() {
        const Scratch scratch;
        const Outcome outcome = engine(demoArguments("train", scratch / "run", {"train.fp8_products=true"}));
        VERIFY_EXIT(outcome, 2);
        QVERIFY2(outcome.err.find("the CPU has no FP8") != std::string::npos, outcome.err.c_str());
    }
};

REGISTER_TEST(TestCudaTraining)

}  // namespace tst_cuda_training

#include "tst_cuda_training.moc"
