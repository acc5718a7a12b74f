#include <future>

#include "tests/support/testing.h"
#include "trainer/distributed/comm/watchdog.h"

namespace tst_watchdog {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace std::chrono_literals;

namespace {

struct WatchedRank {
    WatchedRank(const Store& store, int rank)
        : watchdog(store, {rank,
                           {"rank 0", "rank 1"},
                           "the store",
                           2s,
                           [this](const std::string& words) { faultPromise.set_value(words); },
                           [this](const std::string& words) {
                               std::call_once(noticed, [&] { firstNotice.set_value(words); });
                           }}) {}

    std::string faultWithin(std::chrono::milliseconds time) {
        return fault.wait_for(time) == std::future_status::ready ? fault.get() : "none";
    }

    std::promise<std::string> faultPromise;
    std::shared_future<std::string> fault = faultPromise.get_future();
    std::promise<std::string> firstNotice;
    std::once_flag noticed;
    Watchdog watchdog;
};

}  // namespace

class TestWatchdog : public QObject {
    Q_OBJECT

private Q_SLOTS:
    // Its process lives, so its pulse goes on.
    void longWorkIsExcusedButAStuckRankIsNamed() {
        const Store store = Store::inMemory();
        WatchedRank first(store, 0);
        WatchedRank second(store, 1);
        const Watchdog::Scope waiting(&first.watchdog, Watchdog::State::Waiting);
        {
            const Watchdog::Scope encoding(&second.watchdog, Watchdog::State::LongWork);
            QCOMPARE(first.faultWithin(4s), "none");
            auto notice = first.firstNotice.get_future();
            QCOMPARE(notice.wait_for(10s), std::future_status::ready);
            VERIFY_CONTAINS(notice.get(), "Waiting for rank 1 to finish loading");
        }
        VERIFY_CONTAINS(first.faultWithin(60s), "rank 1 kept the others waiting");
        QCOMPARE(second.faultWithin(60s), first.faultWithin(0s));
    }

    void ranksThatWaitForEachOtherHaveNoExcuse() {
        const Store store = Store::inMemory();
        WatchedRank first(store, 0);
        WatchedRank second(store, 1);
        const Watchdog::Scope encoding(&first.watchdog, Watchdog::State::LongWork);
        const Watchdog::Scope one(&first.watchdog, Watchdog::State::Waiting);
        const Watchdog::Scope other(&second.watchdog, Watchdog::State::Waiting);
        VERIFY_CONTAINS(second.faultWithin(60s), "no rank made progress");
    }
};

REGISTER_TEST(TestWatchdog)

}  // namespace tst_watchdog

#include "tst_watchdog.moc"
