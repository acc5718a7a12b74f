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

std::string pulseKey(size_t rank) {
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
    : store_(store.anotherConnection()),
      options_(std::move(options)),
      watched_(options_.rank == 0 ? options_.names.size() : 1),
      guard_([this](const std::stop_token& stop) { guard(stop); }),
      pulse_([this](const std::stop_token& stop) { keepPulse(stop); }) {}

Watchdog::Scope::Scope(Watchdog* watchdog, Doing doing) : watchdog_(watchdog), doing_(doing) {
    if (watchdog_ == nullptr) return;
    ++(doing_ == Doing::Waiting ? watchdog_->waits_ : watchdog_->excuses_);
    watchdog_->reportProgress();
}

Watchdog::Scope::~Scope() {
    if (watchdog_ == nullptr) return;
    --(doing_ == Doing::Waiting ? watchdog_->waits_ : watchdog_->excuses_);
    watchdog_->reportProgress();
}

void Watchdog::report(const std::string& fault) {
    const std::scoped_lock lock(mutex_);
    if (reported_.empty()) reported_ = fault;
}

void Watchdog::reportSymptom(const std::string& fault) {
    const std::scoped_lock lock(mutex_);
    if (symptom_.empty()) symptom_ = fault;
}

void Watchdog::awaitEnd() {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void Watchdog::conclude(const std::string& fault) {
    const std::scoped_lock lock(mutex_);
    if (verdict_.empty()) verdict_ = fault;
}

void Watchdog::keepPulse(const std::stop_token& stop) try {
    Seconds sinceSymptom{};
    repeat(stop, [&](Seconds elapsed) {
        std::unique_lock lock(mutex_);
        std::string fault = reported_;
        const std::string symptom = symptom_;
        lock.unlock();
        store_.set(pulseKey(options_.rank), fmt::format("{} {} {:d} {:d} {:d}", beats_ + 1, progress_.load(),
                                                        waits_ > 0, excuses_ > 0, !symptom.empty()));
        if (!symptom.empty()) sinceSymptom += elapsed;
        if (fault.empty()) fault = judge(readPulses(), elapsed);
        if (fault.empty() && sinceSymptom > 2 * briefSilence) fault = symptom;
        const auto verdict = fault.empty() ? store_.find(faultKey) : store_.setIfAbsent(faultKey, fault);
        ++beats_;
        if (verdict) conclude(*verdict);
        if (verdict && options_.rank == 0) store_.set(faultHeardKey, "yes");
        return !verdict;
    });
} catch (const std::exception&) {
    conclude(fmt::format("the connection to {} has closed", options_.storeName));
}

std::vector<Watchdog::Pulse> Watchdog::readPulses() {
    std::vector<std::string> keys(watched_.size());
    for (size_t rank = 0; rank < keys.size(); ++rank) keys[rank] = pulseKey(rank);
    allHaveBegun_ = allHaveBegun_ || store_.has(keys);
    std::vector<std::string> texts = allHaveBegun_ ? store_.get(keys) : keys;
    std::vector<Pulse> pulses(keys.size());
    for (size_t rank = 0; rank < keys.size(); ++rank) {
        Pulse& p = pulses[rank];
        std::istringstream(allHaveBegun_ ? texts[rank] : store_.find(keys[rank]).value_or("")) >> p.beat >>
            p.progress >> p.waits >> p.isExcused >> p.hasSymptom;
    }
    return pulses;
}

std::string Watchdog::judge(const std::vector<Pulse>& pulses, Seconds elapsed) {
    std::unique_lock lock(mutex_);
    const bool suspicious = !symptom_.empty() || std::ranges::any_of(pulses, &Pulse::hasSymptom);
    lock.unlock();
    const Seconds patience = suspicious ? std::min(briefSilence, options_.timeout) : options_.timeout;

    if (options_.rank == 0 && options_.notice) explainWait(pulses.front(), elapsed);

    std::vector<std::string> silent;
    bool allBeat = true;
    standstill_ += elapsed;
    for (size_t rank = 0; rank < pulses.size(); ++rank) {
        const Pulse& now = pulses[rank];
        auto& [last, silence] = watched_[rank];
        silence = now.beat == last.beat ? silence + elapsed : Seconds();
        if (now.progress != last.progress || (now.isExcused && !now.waits)) standstill_ = {};
        if (silence >= patience) silent.push_back(options_.names[rank]);
        allBeat = allBeat && silence < std::min(briefSilence, options_.timeout / 2);
        last = now;
    }
    if (!silent.empty()) {
        return suspicious ? joinTruncated(silent) + " ended without a word"
                          : fmt::format("{} gave no sign of life for {}", joinTruncated(silent),
                                        formatDuration(patience.count()));
    }
    return options_.rank == 0 && allBeat && standstill_ >= options_.timeout ? describeStandstill() : "";
}

std::vector<std::string> Watchdog::busyRanks() const {
    std::vector<std::string> busy;
    for (size_t rank = 0; rank < watched_.size(); ++rank) {
        if (!watched_[rank].last.waits || watched_[rank].silence >= briefSilence)
            busy.push_back(options_.names[rank]);
    }
    return busy;
}

void Watchdog::explainWait(const Pulse& own, Seconds elapsed) {
    if (!own.waits || own.progress != watched_.front().last.progress) {
        waited_ = explainedAt_ = {};
        return;
    }
    waited_ += elapsed;
    if (waited_ < std::max(std::min(longWait, options_.timeout / 2), 2 * explainedAt_)) return;
    explainedAt_ = waited_;
    const std::vector<std::string> busy = busyRanks();
    const bool isExcused = std::ranges::any_of(
        watched_, [](const Watched& each) { return each.last.isExcused && !each.last.waits; });
    options_.notice(fmt::format(
        "Waiting for {}{}, for {} so far", busy.empty() ? "data between the ranks" : joinTruncated(busy),
        isExcused ? " to finish loading, encoding or other long work" : "", formatDuration(waited_.count())));
}

std::string Watchdog::describeStandstill() const {
    const std::vector<std::string> busy = busyRanks();
    const bool known = !busy.empty() && busy.size() < watched_.size();
    return fmt::format("{} for {}; if a step can take that long, raise parallel.timeout_seconds",
                       known ? joinTruncated(busy) + " kept the others waiting" : "no rank made progress",
                       formatDuration(options_.timeout.count()));
}

void Watchdog::guard(const std::stop_token& stop) {
    int64_t lastBeat = 0;
    Seconds silence{};
    repeat(stop, [&](Seconds elapsed) {
        const int64_t beat = beats_;
        silence = std::exchange(lastBeat, beat) == beat ? silence + elapsed : Seconds();
        if (silence >= options_.timeout)
            conclude(fmt::format("{} could not be reached for {}", options_.storeName,
                                 formatDuration(options_.timeout.count())));
        std::unique_lock lock(mutex_);
        const std::string verdict = verdict_;
        lock.unlock();
        if (!verdict.empty()) options_.alarm(verdict);
        return verdict.empty();
    });
}

}  // namespace reelsmith
