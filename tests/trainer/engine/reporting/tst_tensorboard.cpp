#include "tests/support/runs.h"

namespace tst_tensorboard {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestTensorBoard : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void itsOwnReaderSeesEachStepOnceAfterARewind() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const TextList settings{"checkpoint.every=3", "validation.clips=1", "validation.draws=1"};
        trainDemo(run, joined(settings, {"train.steps=5"}));
        fs::remove(run.checkpoint(5) / "unet.safetensors");
        const fs::path first = fs::directory_iterator(run.tensorBoard())->path();
        fs::resize_file(first, fs::file_size(first) - 9);  // as a crash in mid-write leaves it
        QCOMPARE(trainDemo(run, joined(settings, {"optimizer.lr=0.001"})), ExitCode::Done);

        const Outcome outcome =
            runProgram(REELSMITH_PYTHON, {"-B", inSource("tests/oracle/read_events.py"), run.tensorBoard()});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        using Series = std::map<std::string, std::vector<std::pair<int64_t, float>>>;
        Series expected;
        for (const MetricsRow& row : readMetrics(run)) {
            for (const auto& [name, value] : row.values) expected[name].emplace_back(row.step, value);
        }
        QCOMPARE(expected.at("loss").size(), 6U);
        QVERIFY2(nlohmann::json::parse(outcome.out).get<Series>() == expected, outcome.out.c_str());
    }

    void canBeSwitchedOff() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        QCOMPARE(trainDemo(run, {"train.steps=1", "output.tensorboard=false"}), ExitCode::Done);
        QVERIFY(!fs::exists(run.tensorBoard()));
    }
};

REGISTER_TEST(TestTensorBoard)

}  // namespace tst_tensorboard

#include "tst_tensorboard.moc"
