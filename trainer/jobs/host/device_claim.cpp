#include "trainer/jobs/host/device_claim.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <thread>

#include "trainer/base/json.h"

namespace reelsmith {
namespace {

constexpr int claimFormat = 1;

fs::path claimsFolder() {
    return hostStateFolder() / "claims";
}

/// Held for every read and write, so that no claim is seen half written.
FileLock lockClaims() {
    return FileLock(hostStateFolder() / "claims.lock");
}

/// Also removes the claims of processes that have exited.
std::vector<DeviceHolder> readHolders() {
    std::vector<DeviceHolder> holders;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(claimsFolder(), absent)) {
        if (entry.path().extension() != ".json") continue;
        if (!FileLock::isHeld(entry)) {
            fs::remove(entry, absent);
            continue;
        }
        const JsonFile claim(entry);
        claim.expectFormat(claimFormat);
        holders.push_back({claim.get<TextList>("devices"), claim.get<std::string>("run"),
                           claim.get<std::string>("errand", ""), claim.get<int>("process", 0)});
    }
    std::ranges::sort(holders, std::greater(), &DeviceHolder::run);
    return holders;
}

/// Tells an engine from a process that has reused its pid, or has it in another container.
bool hasClaimOpen(int process) {
    std::error_code gone;
    for (fs::directory_iterator file(fmt::format("/proc/{}/fd", process), gone), end; file != end;
         file.increment(gone)) {
        std::error_code closed;
        if (fs::equivalent(fs::read_symlink(*file, closed).parent_path(), claimsFolder(), closed))
            return true;
    }
    return false;
}

}  // namespace

std::string DeviceHolder::name() const {
    if (!task.empty()) return task;
    return run.empty() ? "a run that is starting" : run.filename().string();
}

std::vector<DeviceHolder> deviceHolders() {
    if (!fs::exists(claimsFolder())) return {};
    const FileLock turn = lockClaims();
    return readHolders();
}

std::optional<DeviceHolder> findHolder(const std::vector<DeviceHolder>& holders, const TextList& devices) {
    for (const DeviceHolder& holder : holders) {
        if (std::ranges::find_first_of(holder.devices, devices) != holder.devices.end()) return holder;
    }
    return std::nullopt;
}

void interruptEngineIn(const fs::path& run) {
    for (const DeviceHolder& holder : deviceHolders()) {
        if (holder.run == run && holder.process > 0 && hasClaimOpen(holder.process))
            ::kill(holder.process, SIGTERM);
    }
}

DeviceClaim::DeviceClaim() : lock_(claimsFolder() / (uniqueName() + ".json")) {}

DeviceClaim::Attempt DeviceClaim::take(const DeviceHolder& wanted, IfBusy ifBusy) {
    const FileLock turn = lockClaims();
    Attempt attempt{.occupant = findHolder(readHolders(), wanted.devices)};
    if (attempt.occupant && ifBusy == IfBusy::Yield) return attempt;
    attempt.claim.reset(new DeviceClaim);
    attempt.claim->write(wanted);
    return attempt;
}

DeviceClaim::Attempt DeviceClaim::takeOver(const DeviceHolder& wanted, IfBusy ifBusy,
                                           const std::stop_token& stop) {
    for (int triesLeft = 100;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
        Attempt tried = take(wanted, ifBusy);
        const bool isOwn = !tried.claim && tried.occupant && tried.occupant->run == wanted.run &&
                           tried.occupant->task == wanted.task;
        if (!isOwn || --triesLeft == 0 || stop.stop_requested()) return tried;
    }
}

void DeviceClaim::update(const DeviceHolder& holder) const {
    const FileLock turn = lockClaims();
    write(holder);
}

// In place, since the lock is on this very file. Blanks cover what is left of a longer text.
void DeviceClaim::write(const DeviceHolder& holder) const {
    std::string text = dumpJson({{"format", claimFormat},
                                 {"devices", holder.devices},
                                 {"run", holder.run.string()},
                                 {"errand", holder.task},
                                 {"process", holder.process}});
    const off_t before = ::lseek(descriptor(), 0, SEEK_END);
    text.resize(std::max<off_t>(before, std::ssize(text)), ' ');
    ::lseek(descriptor(), 0, SEEK_SET);
    lock_.file().write(text);
}

}  // namespace reelsmith
