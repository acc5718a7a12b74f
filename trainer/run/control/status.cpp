#include "trainer/run/control/status.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "trainer/base/json.h"

namespace reelsmith {
namespace {

constexpr std::array<std::string_view, 11> stateNames{"starting", "encoding",   "training", "sampling",
                                                      "saving",   "validating", "waiting",  "paused",
                                                      "stopped",  "finished",   "failed"};

/// A full disk has no room for a new file, but the old file's block can be overwritten.
void overwrite(const fs::path& file, std::string text) {
    try {
        text.resize(std::max<size_t>(text.size(), fs::file_size(file)), ' ');
        File(file, O_WRONLY).write(text);
    } catch (const std::system_error&) {
        return;  // A missed heartbeat must not end training; a lasting error fails the next metrics write.
    }
}

}  // namespace

std::string_view stateName(RunState state) {
    return stateNames.at(static_cast<size_t>(state));
}

std::optional<RunStatus> readStatus(const RunFolder& folder) {
    std::optional<JsonFile> file;
    try {
        const JsonFile& json = file.emplace(folder.status());
        json.expectFormat(runFormat);
        const auto state = std::ranges::find(stateNames, json.get<std::string>("state")) - stateNames.begin();
        if (state == std::ssize(stateNames)) return std::nullopt;
        return RunStatus{.state = static_cast<RunState>(state),
                         .step = json.get<int64_t>("step"),
                         .totalSteps = json.get<int64_t>("total_steps"),
                         .savedStep = json.get<int64_t>("saved_step", 0),
                         .heartbeat = json.get<int64_t>("heartbeat"),
                         .generation = json.get<int64_t>("generation"),
                         .secondsLeft = json.has("seconds_left")
                                            ? std::optional(json.get<double>("seconds_left"))
                                            : std::nullopt,
                         .device = json.get<std::string>("device"),
                         .host = json.get<std::string>("host"),
                         .error = json.get<std::string>("error"),
                         .hasLauncher = json.get<bool>("has_launcher", false)};
    } catch (const BadInput&) {
        if (file && file->get("format", 0) > runFormat) throw;
        return std::nullopt;
    }
}

StatusPublisher::StatusPublisher(const RunFolder& folder, RunStatus status)
    : file_(folder.status()), status_(std::move(status)) {
    write();
    thread_ = std::jthread([this](const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (!stopped_.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) write();
    });
}

void StatusPublisher::setProgress(int64_t step, std::optional<double> secondsLeft) {
    const std::scoped_lock lock(mutex_);
    status_.step = step;
    status_.secondsLeft = secondsLeft;
}

void StatusPublisher::setHasLauncher() {
    const std::scoped_lock lock(mutex_);
    status_.hasLauncher = true;
}

void StatusPublisher::setSavedStep(int64_t step) {
    const std::scoped_lock lock(mutex_);
    status_.savedStep = step;
    write();
}

void StatusPublisher::setState(RunState state, std::string error) {
    const std::scoped_lock lock(mutex_);
    if (state == status_.state || status_.state == RunState::Failed) return;
    status_.state = state;
    status_.error = std::move(error);
    write();
}

void StatusPublisher::write() {
    const Json json{{"format", runFormat},
                    {"state", stateName(status_.state)},
                    {"step", status_.step},
                    {"total_steps", status_.totalSteps},
                    {"saved_step", status_.savedStep},
                    {"seconds_left", status_.secondsLeft ? Json(*status_.secondsLeft) : Json()},
                    {"heartbeat", ++status_.heartbeat},
                    {"generation", status_.generation},
                    {"device", status_.device},
                    {"host", status_.host},
                    {"error", status_.error},
                    {"has_launcher", status_.hasLauncher}};
    const std::string text = dumpJson(json, 2) + "\n";
    try {
        writeAtomically(file_, text, Durability::Cached);
    } catch (const std::system_error& error) {
        if (isDiskFull(error)) overwrite(file_, text);
    }
}

}  // namespace reelsmith
