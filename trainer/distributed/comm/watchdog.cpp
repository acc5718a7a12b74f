#include "trainer/distributed/comm/watchdog.h"

#include <fmt/format.h>

#include <condition_variable>
#include <sstream>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

/// Once a connection has broken, a rank that is silent for this long is taken for the cause.
constexpr Seconds briefSilence{3};
/// No step keeps a rank waiting for this long, as a rule.
constexpr Seconds longWait{30};

std::string heartbeatKey(size_t rank) {
    return fmt::format("pulse/{}", rank);
}

/// Calls `work` at each interval, with the time since the last call, until it gives false. A gap counts as a
/// second at most, so that a job that was suspended as a whole does not wake up to a fault.
void repeat(const std::stop_token& stop, const std::function<bool(Seconds)>& work) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    auto last = std::chrono::steady_clock::now();
    while (!never.wait_for(lock, stop, Watchdog::interval, [&] { return stop.stop_requested(); })) {
        const auto now = std::chrono::steady_clock::now();
        if (!work(std::min<Seconds>(now - std::exchange(last, now), Seconds(1)))) return;
    }
}

}  // namespace

Watchdog::Watchdog(const Store& store, Options options)
    : store_(store.clone()),
      options_(std::move(options)),
      peers_(options_.rank == 0 ? options_.names.size() : 1),
      monitorThread_([this](const std::stop_token& stop) { runMonitor(stop); }),
      heartbeatThread_([this](const std::stop_token& stop) { runHeartbeat(stop); }) {}

Watchdog::Scope::Scope(Watchdog* watchdog, State state) : watchdog_(watchdog), state_(state) {
    if (watchdog_ == nullptr) return;
    ++(state_ == State::Waiting ? watchdog_->waits_ : watchdog_->longWork_);
    watchdog_->reportProgress();
}

Watchdog::Scope::~Scope() {
    if (watchdog_ == nullptr) return;
    --(state_ == State::Waiting ? watchdog_->waits_ : watchdog_->longWork_);
    watchdog_->reportProgress();
}

void Watchdog::report(const std::string& fault) {
    const std::scoped_lock lock(mutex_);
    if (reported_.empty()) reported_ = fault;
}

void Watchdog::reportCommError(const std::string& fault) {
    const std::scoped_lock lock(mutex_);
    if (commError_.empty()) commError_ = fault;
}

void Watchdog::waitForExit() {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void Watchdog::setFault(const std::string& fault) {
    const std::scoped_lock lock(mutex_);
    if (agreedFault_.empty()) agreedFault_ = fault;
}

void Watchdog::runHeartbeat(const std::stop_token& stop) try {
    Seconds sinceCommError{};
    repeat(stop, [&](Seconds elapsed) {
        std::unique_lock lock(mutex_);
        std::string fault = reported_;
        const std::string commError = commError_;
        lock.unlock();
        store_.set(heartbeatKey(options_.rank),
                   fmt::format("{} {} {:d} {:d} {:d}", beats_ + 1, progress_.load(), waits_ > 0,
                               longWork_ > 0, !commError.empty()));
        if (!commError.empty()) sinceCommError += elapsed;
        if (fault.empty()) fault = findFault(readHeartbeats(), elapsed);
        if (fault.empty() && sinceCommError > 2 * briefSilence) fault = commError;
        const auto agreedFault = fault.empty() ? store_.find(faultKey) : store_.setIfAbsent(faultKey, fault);
        ++beats_;
        if (agreedFault) setFault(*agreedFault);
        if (agreedFault && options_.rank == 0) store_.set(faultAckKey, "yes");
        return !agreedFault;
    });
} catch (const std::exception&) {
    setFault(fmt::format("the connection to {} has closed", options_.storeName));
}

std::vector<Watchdog::Heartbeat> Watchdog::readHeartbeats() {
    std::vector<std::string> keys(peers_.size());
    for (size_t rank = 0; rank < keys.size(); ++rank) keys[rank] = heartbeatKey(rank);
    allStarted_ = allStarted_ || store_.has(keys);
    std::vector<std::string> texts = allStarted_ ? store_.get(keys) : keys;
    std::vector<Heartbeat> heartbeats(keys.size());
    for (size_t rank = 0; rank < keys.size(); ++rank) {
        Heartbeat& p = heartbeats[rank];
        std::istringstream(allStarted_ ? texts[rank] : store_.find(keys[rank]).value_or("")) >> p.beat >>
            p.progress >> p.isWaiting >> p.isInLongWork >> p.hasCommError;
    }
    return heartbeats;
}

std::string Watchdog::findFault(const std::vector<Heartbeat>& heartbeats, Seconds elapsed) {
    std::unique_lock lock(mutex_);
    const bool anyCommError =
        !commError_.empty() || std::ranges::any_of(heartbeats, &Heartbeat::hasCommError);
    lock.unlock();
    const Seconds limit = anyCommError ? std::min(briefSilence, options_.timeout) : options_.timeout;

    if (options_.rank == 0 && options_.onLongWait) explainWait(heartbeats.front(), elapsed);

    std::vector<std::string> silent;
    bool allAlive = true;
    stalled_ += elapsed;
    for (size_t rank = 0; rank < heartbeats.size(); ++rank) {
        const Heartbeat& now = heartbeats[rank];
        auto& [last, silence] = peers_[rank];
        silence = now.beat == last.beat ? silence + elapsed : Seconds();
        if (now.progress != last.progress || (now.isInLongWork && !now.isWaiting)) stalled_ = {};
        if (silence >= limit) silent.push_back(options_.names[rank]);
        allAlive = allAlive && silence < std::min(briefSilence, options_.timeout / 2);
        last = now;
    }
    if (!silent.empty()) {
        return anyCommError ? joinTruncated(silent) + " ended without a word"
                            : fmt::format("{} gave no sign of life for {}", joinTruncated(silent),
                                          formatDuration(limit.count()));
    }
    return options_.rank == 0 && allAlive && stalled_ >= options_.timeout ? describeStall() : "";
}

std::vector<std::string> Watchdog::busyRanks() const {
    std::vector<std::string> busy;
    for (size_t rank = 0; rank < peers_.size(); ++rank) {
        if (!peers_[rank].last.isWaiting || peers_[rank].silence >= briefSilence)
            busy.push_back(options_.names[rank]);
    }
    return busy;
}

void Watchdog::explainWait(const Heartbeat& own, Seconds elapsed) {
    if (!own.isWaiting || own.progress != peers_.front().last.progress) {
        waited_ = explainedAt_ = {};
        return;
    }
    waited_ += elapsed;
    if (waited_ < std::max(std::min(longWait, options_.timeout / 2), 2 * explainedAt_)) return;
    explainedAt_ = waited_;
    const std::vector<std::string> busy = busyRanks();
    const bool isInLongWork = std::ranges::any_of(
        peers_, [](const Peer& each) { return each.last.isInLongWork && !each.last.isWaiting; });
    options_.onLongWait(fmt::format("Waiting for {}{}, for {} so far",
                                    busy.empty() ? "data between the ranks" : joinTruncated(busy),
                                    isInLongWork ? " to finish loading, encoding or other long work" : "",
                                    formatDuration(waited_.count())));
}

std::string Watchdog::describeStall() const {
    const std::vector<std::string> busy = busyRanks();
    const bool known = !busy.empty() && busy.size() < peers_.size();
    return fmt::format("{} for {}; if a step can take that long, raise parallel.timeout_seconds",
                       known ? joinTruncated(busy) + " kept the others waiting" : "no rank made progress",
                       formatDuration(options_.timeout.count()));
}

void Watchdog::runMonitor(const std::stop_token& stop) {
    int64_t lastBeat = 0;
    Seconds silence{};
    repeat(stop, [&](Seconds elapsed) {
        const int64_t beat = beats_;
        silence = std::exchange(lastBeat, beat) == beat ? silence + elapsed : Seconds();
        if (silence >= options_.timeout)
            setFault(fmt::format("{} could not be reached for {}", options_.storeName,
                                 formatDuration(options_.timeout.count())));
        std::unique_lock lock(mutex_);
        const std::string agreedFault = agreedFault_;
        lock.unlock();
        if (!agreedFault.empty()) options_.onFault(agreedFault);
        return agreedFault.empty();
    });
}

}  // namespace reelsmith
