#include "tests/support/oracle.h"
#include "trainer/plan/schedules.h"

namespace tst_schedules_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

template <typename Schedule = LrSchedule>
Schedule schedule(const TextList& overrides) {
    const Config config = quickDemo(overrides);
    return Schedule::from(config, Plan(config, {100}));
}

}  // namespace

class TestSchedulesOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void followsDiffusers_data() {
        QTest::addColumn<QString>("ours");
        QTest::addColumn<QString>("extra");
        QTest::newRow("constant_with_warmup") << "constant" << "seed=0";
        QTest::newRow("linear") << "linear" << "seed=0";
        QTest::newRow("cosine") << "cosine" << "seed=0";
        QTest::newRow("cosine_with_restarts") << "cosine_restarts" << "optimizer.cycles=3";
        QTest::newRow("polynomial") << "polynomial" << "optimizer.final_ratio=1e-4";
    }

    // The one difference: diffusers spends its first update at a rate of zero, so our warm-up is a step
    // ahead.
    void followsDiffusers() {
        QFETCH(QString, ours);
        QFETCH(QString, extra);
        const auto rate = schedule({"optimizer.schedule=" + ours.toStdString(), "optimizer.lr=1e-3",
                                    "optimizer.warmup_steps=14%", "train.steps=50", "optimizer.power=1.5",
                                    extra.toStdString()});
        const Tensor expected = fixtureTensors("schedules").at(QTest::currentDataTag());
        for (int64_t update = 1; update <= 50; ++update) {
            QVERIFY2(
                std::abs(rate(update) - expected[update <= 7 ? update : update - 1].item<double>()) < 1e-15,
                qPrintable(QString::number(update)));
            QVERIFY(rate(update) > 0);
        }
    }

    // sd-video's factors for its counter at 2, 6, 53, 101 and 102; it wastes the counts 0 and 1.
    void theCyclicOneHasThePublishedValues() {
        const TextList settings{"optimizer.schedule=cyclic", "optimizer.lr=1", "optimizer.warmup_steps=5",
                                "optimizer.cycle_steps=95", "train.steps=300"};
        const auto rate = schedule(settings);
        for (const auto& [update, factor] :
             std::map<int, double>{{1, 0.0955}, {5, 1}, {52, 0.5083}, {100, 0}, {101, 1}})
            QVERIFY2(std::abs(rate(update) - factor) < 5e-5, qPrintable(QString::number(update)));
        const auto withoutWarmUp =
            schedule({"optimizer.schedule=cyclic", "optimizer.lr=1", "optimizer.warmup_steps=0",
                      "optimizer.final_ratio=0.1", "train.steps=10"});
        QCOMPARE(withoutWarmUp(1), 1);
        QCOMPARE(withoutWarmUp(6), 0.55);
    }

    void theRateScalesWithTheWholeBatch() {
        TextList settings{"optimizer.lr=1e-3", "optimizer.warmup_steps=0", "train.batch_size=4",
                          "train.accumulate=8", "optimizer.base_batch=16"};
        QCOMPARE(schedule(settings)(1), 1e-3);
        settings.emplace_back("optimizer.scale_lr=true");
        QCOMPARE(schedule(settings)(1), 2e-3);
    }

    void weightDecayFollowsHalfACosine() {
        const auto decay = schedule<WeightDecaySchedule>(
            {"optimizer.weight_decay=0.04", "optimizer.final_weight_decay=0.4", "train.steps=6"});
        QCOMPARE(decay(1), 0.04);
        QCOMPARE(decay(3), 0.13);
        QCOMPARE(schedule<WeightDecaySchedule>({"optimizer.weight_decay=0.04"})(5), 0.04);
    }

    void spansAreReadAsPeopleWriteThem() {
        const Plan plan(quickDemo({"train.steps=100"}), {9});  // 2 clips a step
        const auto steps = [&](const std::string& text) {
            const Config config = quickDemo({"ema.start=" + text});
            return plan.steps(
                quickDemo({"ema.start=" + formatValue(config.value("ema.start"))}).span("ema.start"));
        };
        for (const auto& [text, expected] : std::map<std::string, int64_t>{{"12", 12},
                                                                           {"12 steps", 12},
                                                                           {"1 epoch", 5},
                                                                           {"2Epochs", 9},
                                                                           {"0.5 epochs", 3},
                                                                           {"7%", 7},
                                                                           {"7.5 %", 8}})
            QCOMPARE(steps(text), expected);
        for (const char* text : {"1.5", "1,5 epochs", "epochs", "-1 epochs", "101%", "3 hours"})
            VERIFY_CONTAINS(complaint([&] { steps(text); }), "ema.start: expected a whole number");
        VERIFY_CONTAINS(complaint([] { Plan(quickDemo({"train.steps=50%"}), {9}); }),
                        "must be in steps or epochs");
    }
};

REGISTER_TEST(TestSchedulesOracle)

}  // namespace tst_schedules_oracle

#include "tst_schedules_oracle.moc"
