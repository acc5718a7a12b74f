#include "tests/support/testing.h"
#include "trainer/optim/rate_schedule.h"

using namespace reelsmith;
using namespace reelsmith::testing;

class TestRateSchedule : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void followsItsCurve_data() {
        QTest::addColumn<QString>("decay");
        QTest::addColumn<int>("step");
        QTest::addColumn<double>("rate");
        QTest::newRow("the first update is not wasted") << "cosine" << 1 << 0.5;
        QTest::newRow("the warm-up ends at the peak") << "cosine" << 4 << 2.0;
        QTest::newRow("constant") << "constant" << 10 << 2.0;
        QTest::newRow("a third of the way down a cosine") << "cosine" << 7 << 1.5;
        QTest::newRow("the last linear update is not wasted") << "linear" << 10 << 2.0 / 6;
    }

    void followsItsCurve() {
        QFETCH(QString, decay);
        QFETCH(int, step);
        QTEST(
            (RateSchedule{.peak = 2, .warmupSteps = 4, .totalSteps = 10, .decay = decay.toStdString()}(step)),
            "rate");
    }
};

REGISTER_TEST(TestRateSchedule)
#include "tst_rate_schedule.moc"
