#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include "tests/support/runs.h"

namespace tst_train_step {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

TextList openedRanges;  // LibTorch's callbacks cannot capture

/// The profiler ranges that `work` opens on this thread, in order.
TextList rangesOf(const std::function<void()>& work) {
    const auto enter = [](const at::RecordFunction& range) -> std::unique_ptr<at::ObserverContext> {
        openedRanges.emplace_back(range.name());
        return nullptr;
    };
    const at::CallbackHandle callback =
        at::addThreadLocalCallback(at::RecordFunctionCallback(enter).scopes({at::RecordScope::USER_SCOPE}));
    const auto removal = c10::make_scope_exit([callback] { at::removeCallback(callback); });
    work();
    return std::exchange(openedRanges, {});
}

/// The model FLOPs of a run's last step, from its utilisation and the peak in its log.
double flopsOfLastStep(const TextList& settings) {
    const Scratch scratch;
    const RunFolder run(scratch.path());
    trainDemo(run, joined({"train.steps=2"}, settings));
    const std::string log = readText(run.log());
    constexpr std::string_view beforePeak = "against a peak of ";
    const double teraflops = std::stod(log.substr(log.find(beforePeak) + beforePeak.size()));
    const MetricsRow row = readMetrics(run).back();
    return row["mfu"] * row["step_seconds"] * teraflops * 1e12;
}

}  // namespace

class TestTrainStep : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachPartIsAProfilerRange() {
        const Scratch scratch;
        TextList ranges = rangesOf([&] {
            trainDemo(RunFolder(scratch.path()),
                      {"train.steps=1", "train.accumulate=2", "ema.decay=0.9", "ema.start=0"});
        });
        QVERIFY(std::erase(ranges, "block") > 0);
        QVERIFY(std::erase(ranges, "recompute") > 0);  // of the norms that the CPU rematerialises
        QCOMPARE(ranges,
                 (TextList{"train_step", "data", "forward", "backward", "prefetch", "data", "forward",
                           "backward", "clip_grad_norm", "prefetch", "optimizer_step", "ema_update"}));
    }

    void utilisationCountsEveryMicroBatchAndNoRecomputation() {
        const double plain = flopsOfLastStep({});
        const auto times = [&](const TextList& settings) { return flopsOfLastStep(settings) / plain; };
        constexpr double rounding = 2e-3;  // the log has four digits
        QVERIFY(std::abs(times({"train.activation_checkpointing=true"}) - 1) < rounding);
        QVERIFY(std::abs(times({"train.accumulate=3"}) / 3 - 1) < rounding);
        QVERIFY(times({"optimizer.freeze=[down_blocks]"}) < 0.95);
    }
};

REGISTER_TEST(TestTrainStep)

}  // namespace tst_train_step

#include "tst_train_step.moc"
