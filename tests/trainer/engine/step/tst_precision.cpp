#include "tests/support/runs.h"
#include "trainer/optim/grad_scaler.h"
#include "trainer/run/control/requests.h"

namespace tst_precision {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// As small as it gets, since CPUs without 16-bit instructions are very slow at them.
TextList tiny(const TextList& overrides) {
    return joined({"train.steps=3", "train.batch_size=1", "data.frames=2", "data.width=32", "data.height=32"},
                  overrides);
}

/// Leaves the loss as it is, and multiplies its gradient.
LossFilter amplifying(double factor) {
    return [=](const Batch&, const Tensor& loss) { return loss.detach() + (loss - loss.detach()) * factor; };
}

}  // namespace

class TestPrecision : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void sixteenBitsFollowFp32_data() {
        QTest::addColumn<QString>("precision");
        QTest::newRow("bf16") << "bf16";
        QTest::newRow("fp16") << "fp16";
    }

    // The rate is so high that casts of stale weights would give quite other losses. The gradients are made
    // so small that fp16 neither overflows, nor could hold them without the loss scale.
    void sixteenBitsFollowFp32() {
        QFETCH(QString, precision);
        const Scratch scratch;
        const auto trainIn = [&](const std::string& name) {
            RunFolder run(scratch / name);
            trainDemo(run,
                      tiny({"train.precision=" + name, "optimizer.warmup_steps=0", "optimizer.lr=2e-3",
                            "optimizer.epsilon=1e-12"}),
                      {}, amplifying(1e-4));
            return run;
        };
        const RunFolder exact = trainIn("fp32");
        const RunFolder rounded = trainIn(precision.toStdString());
        const double gap = largestRelativeGap(column(rounded, "loss"), column(exact, "loss"));
        QVERIFY2(gap > 0 && gap < 0.1, qPrintable(QString::number(gap)));
        QVERIFY(std::abs(column(rounded, "grad_norm").at(0) / column(exact, "grad_norm").at(0) - 1) < 0.05);
        QCOMPARE(TensorFile(rounded.checkpoint(3) / "unet.safetensors").read("conv_in.weight").scalar_type(),
                 at::kFloat);
    }

    void anOverflowSkipsUpdateAndScheduleButNotTheData() {
        const Scratch scratch;
        const RunFolder whole(scratch / "whole");
        const TextList settings = tiny(
            {"train.precision=fp16", "optimizer.lr=1e-3", "optimizer.warmup_steps=10", "train.max_skips=1"});
        std::set<uint64_t> seeds;
        const auto watch = [&](const Batch& batch, const Tensor& loss) {
            seeds.insert(batch.seeds.at(0).bits());
            return amplifying(64)(batch, loss);
        };
        QCOMPARE(trainDemo(whole, settings, {}, watch), ExitCode::Done);
        const MetricsRow last = readMetrics(whole).back();
        QVERIFY(last.step == 3 && last["skipped"] >= 2);
        QCOMPARE(last["loss_scale"], 65536 / std::pow(2, last["skipped"]));
        QCOMPARE(static_cast<double>(seeds.size()), 3 + last["skipped"]);
        QVERIFY(largestRelativeGap(column(whole, "lr"), {1e-4, 2e-4, 3e-4}) < 1e-12);
        QCOMPARE(TensorFile(whole.checkpoint(3) / "optimizer-denoiser.safetensors")
                     .read("unet.conv_in.weight.step")
                     .item<double>(),
                 3);

        const RunFolder broken(scratch / "broken");  // stopped among the skips, before any step
        QCOMPARE(trainDemo(broken, settings, atStep(0, [&] { sendRequest(broken, Request::Stop); }),
                           amplifying(64)),
                 ExitCode::Unfinished);
        QCOMPARE(trainDemo(broken, settings, {}, amplifying(64)), ExitCode::Done);
        QVERIFY(sameState(broken.checkpoint(3), whole.checkpoint(3)));
    }

    void theScaleGrowsAfterACleanStretchAndHasAFloor() {
        GradScaler scaler{.scale = 2};
        for (int i = 0; i < 1999; ++i) scaler.countFiniteUpdate();
        QVERIFY(scaler.backOff() && !scaler.backOff());
        for (int i = 0; i < 1999; ++i) scaler.countFiniteUpdate();
        QCOMPARE(scaler.scale, 1);
        scaler.countFiniteUpdate();
        QCOMPARE(scaler.scale, 2);
    }

    void tf32IsForGpusOnlyAndCanBeSwitchedOff() {
        const auto allowed = [](const TextList& overrides) {
            Compute::choose(quickDemo(overrides));
            return at::globalContext().allowTF32CuBLAS();
        };
        QVERIFY(!allowed({"devices=cpu"}));
        if (!at::hasCUDA()) QSKIP("the rest needs a GPU");
        QVERIFY(allowed({"devices=cuda:0"}) && !allowed({"devices=cuda:0", "train.tf32=false"}));
    }

    void autoIsFp32OnTheCpu() {
        QCOMPARE(Compute::choose(quickDemo({"train.precision=auto"})).precision, at::kFloat);
    }
};

REGISTER_TEST(TestPrecision)

}  // namespace tst_precision

#include "tst_precision.moc"
