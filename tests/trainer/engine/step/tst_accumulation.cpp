#include "tests/support/runs.h"

namespace tst_accumulation {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

RunFolder trainOn(const std::string& demo, const fs::path& folder, const TextList& settings) {
    TextList arguments{"train", inSource("configs/demo") / demo, "--run-dir", folder};
    for (const std::string& setting :
         joined({"devices=cpu", "preview.every=0", "optimizer.warmup_steps=0"}, settings))
        arguments.push_back("--set=" + setting);
    if (const Outcome outcome = engine(arguments); outcome.status != 0) throw std::runtime_error(outcome.err);
    return RunFolder(folder);
}

}  // namespace

class TestAccumulation : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void memoryDoesNotGrowWithTheBatchesOfAStep() {
        const Scratch scratch;
        const auto megabytesWith = [&](int count) {
            const RunFolder run =
                trainOn("mae.yaml", scratch / std::to_string(count),
                        {"train.steps=1", "train.batch_size=4", "validation.clips=0", "data.frames=8",
                         "data.path=demo://falling-shapes", fmt::format("train.accumulate={}", count)});
            return column(run, "memory_mb").at(0);
        };
        const double few = megabytesWith(16);
        const double many = megabytesWith(256);
        QVERIFY2(many < few + 25, fmt::format("{} MB and {} MB", few, many).c_str());
    }

    void aSecondUpdateGetsTheSameBatchesAgain() {
        const Scratch scratch;
        const TextList settings{"train.steps=2", "critic.updates=1", "data.width=32", "data.height=32"};
        const RunFolder whole = trainOn("distill.yaml", scratch / "whole",
                                        joined(settings, {"train.batch_size=3", "train.accumulate=1"}));
        const RunFolder split = trainOn("distill.yaml", scratch / "split",
                                        joined(settings, {"train.batch_size=1", "train.accumulate=3"}));
        for (const char* figure : {"loss", "generator/loss", "generator/grad_norm"})
            QVERIFY2(largestRelativeGap(column(split, figure), column(whole, figure)) < 1e-2, figure);
    }
};

REGISTER_TEST(TestAccumulation)

}  // namespace tst_accumulation

#include "tst_accumulation.moc"
