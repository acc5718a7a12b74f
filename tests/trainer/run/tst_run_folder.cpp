#include <fstream>

#include "tests/support/testing.h"
#include "trainer/base/io/line_tail.h"
#include "trainer/run/control/liveness.h"
#include "trainer/run/control/requests.h"
#include "trainer/run/metrics/metrics.h"
#include "trainer/run/previews.h"

namespace tst_run_folder {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestRunFolder : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void listsOnlyWholeStepsInNumericOrder() {
        const Scratch scratch;
        for (const char* name : {"step-100", "step-20", ".partial-1", "step-3-copy", "step-"})
            fs::create_directories(scratch / "checkpoints" / name);
        QCOMPARE(RunFolder(scratch.path()).checkpointSteps(), (std::vector<int64_t>{20, 100}));
    }

    void fromResolvedFollowsNoLink() {
        const Scratch scratch;
        fs::create_directory(scratch / "real");
        fs::create_directory_symlink("real", scratch / "link");
        QCOMPARE(RunFolder(scratch / "link").root().filename(), fs::path("real"));
        QCOMPARE(RunFolder::fromResolved(scratch / "link").root(), scratch / "link");
    }

    void protectsAFolderThatIsNotARun() {
        const Scratch scratch;
        scratch.write("slurm-1.out", "");
        RunFolder(scratch.path()).expectRunOrEmpty();
        scratch.write("config.yaml", "mine");
        VERIFY_CONTAINS(complaint([&] { RunFolder(scratch.path()).expectRunOrEmpty(); }),
                        "would write over its config.yaml");
    }

    void holdsBackAnIncompleteLine() {
        const Scratch scratch;
        LineTail tail(scratch.write("lines", "one\ntw"));
        QCOMPARE(tail.read(), TextList{"one"});
        std::ofstream(scratch / "lines", std::ios::app) << "o\n";
        QCOMPARE(tail.read(), TextList{"two"});
    }

    void metricsAreRewoundToTheCheckpoint() {
        const Scratch scratch;
        scratch.write("metrics.jsonl", "{\"step\":1,\"loss\":3}\n{\"step\":2,\"loss\":2}\n{\"step\":3,\"lo");
        const RunFolder folder(scratch.path());
        MetricsWriter(folder, 1).append({2, {{"loss", 0.5}}});
        QCOMPARE(readText(folder.metrics()), "{\"step\":1,\"loss\":3}\n{\"step\":2,\"loss\":0.5}\n");
    }

    void requestsArriveInOrderAndAreAcknowledged() {
        const Scratch scratch;
        const RunFolder folder(scratch.path());
        fs::create_directories(folder.requests());
        const RequestFile first = sendRequest(folder, Request::Stop);
        sendRequest(folder, Request::Continue);
        const auto pending = pendingRequests(folder);
        QCOMPARE(pending.size(), 2U);
        QCOMPARE(pending[1].request, Request::Continue);
        pending[0].remove();
        QVERIFY(!first.isPending());
    }

    void aLocalEngineIsDeadAsSoonAsItsLockIsFree() {
        const Scratch scratch;
        const RunFolder folder(scratch.path());
        const RunStatus status{.state = RunState::Training, .host = hostName()};
        Liveness liveness(folder);
        {
            const RunLock lock(folder);
            QVERIFY(liveness.observe(status));
            VERIFY_CONTAINS(complaint([&] { const RunLock second(folder); }), "another engine");
        }
        QVERIFY(!liveness.observe(status));
    }

    void anotherHostsEngineLivesForAsLongAsItsHeartbeat() {
        const Scratch scratch;
        const RunFolder folder(scratch.path());
        {
            const StatusPublisher remote(folder, {.state = RunState::Training, .host = "node17"});
            VERIFY_CONTAINS(complaint([&] { const RunLock lock(folder); }), "another engine");
        }
        const std::chrono::milliseconds expiry(300);
        Liveness liveness(folder, expiry);
        QVERIFY(liveness.observe(readStatus(folder).value()));
        const RunLock lock(folder, expiry);
        QVERIFY(!liveness.observe(readStatus(folder).value()));
    }

    void aNewerFormatIsRefusedAndADamagedStatusIgnored() {
        const Scratch scratch;
        scratch.write("status.json", "{\"format\": 2}");
        VERIFY_CONTAINS(complaint([&] { readStatus(RunFolder(scratch.path())); }), "newer Reelsmith");
        scratch.write("status.json", "{\"form");
        QVERIFY(!readStatus(RunFolder(scratch.path())));
    }

    void sanitizesCaptionsInFileNames() {
        QCOMPARE(previewFileName(3, "../A cat's $(day)"), "03-a-cat-s-day.mp4");
        QCOMPARE(previewFileName(0, "猫"), "00-猫.mp4");
        QCOMPARE(previewFileName(0, "?"), "00.mp4");
    }
};

REGISTER_TEST(TestRunFolder)

}  // namespace tst_run_folder

#include "tst_run_folder.moc"
