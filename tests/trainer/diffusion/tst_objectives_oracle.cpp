#include "tests/support/oracle.h"
#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/diffusion/scheduler_config.h"

namespace tst_objectives_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

DdimScheduler makeScheduler(const TextList& overrides) {
    return DdimScheduler(withDiffusionSettings(JsonFile(fixture("tiny/scheduler/scheduler_config.json")),
                                               quickDemo(overrides)));
}

}  // namespace

class TestObjectivesOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void addNoiseAndLossMatchDiffusers() {
        const NamedTensors t = fixtureTensors("objectives");
        const Tensor& steps = t.at("timesteps");
        const std::vector timesteps(steps.data_ptr<int64_t>(), steps.data_ptr<int64_t>() + steps.numel());
        for (const auto& [name, settings] : std::map<std::string, TextList>{
                 {"epsilon", {}},
                 {"v", {"diffusion.prediction=v"}},
                 {"v-zero-snr", {"diffusion.prediction=v", "diffusion.zero_terminal_snr=true"}}}) {
            const NoiseSchedule schedule = makeScheduler(settings).schedule();
            const auto [noisy, target] = schedule.addNoise(t.at("clean"), t.at("noise"), timesteps);
            VERIFY_WITHIN(relativeError(noisy, t.at(name + ".noisy")), oracleTolerance);
            VERIFY_WITHIN(
                relativeError(schedule.loss(t.at("answer"), target, timesteps, 5), t.at(name + ".loss")),
                oracleTolerance);
        }
    }

    void zeroTerminalSnrSamplesAndTrainsTheLastTimestep() {
        const DdimScheduler ddim =
            makeScheduler({"diffusion.prediction=v", "diffusion.zero_terminal_snr=true"});
        QCOMPARE(ddim.timesteps(25).front(), 999);
        QVERIFY(ddim.schedule().alphaCumprod(999) == 0);
        QCOMPARE(ddim.schedule().loss(at::ones({1, 2}), at::zeros({1, 2}), {999}, 5).item<double>(), 1);
    }
};

REGISTER_TEST(TestObjectivesOracle)

}  // namespace tst_objectives_oracle

#include "tst_objectives_oracle.moc"
