#include <fmt/ranges.h>

#include <csignal>

#include "trainer/base/json.h"
#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/devices/gpu_setup.h"
#include "trainer/cli/doctor/driver.h"
#include "trainer/jobs/queue/enqueue.h"
#include "trainer/jobs/queue/report.h"
#include "trainer/jobs/queue/runner.h"

namespace reelsmith {
namespace {

void runQueue() {
    std::signal(SIGCHLD, SIG_DFL);  // if a parent has left it ignored, engines cannot be waited for
    Log log([](Log::Level level, const std::string& message) {
        fmt::print(stderr, "{}{}\n", Log::prefix(level), message);
    });
    if (QueueRunner::isRunning()) log.info("Another runner is at work; waiting until it has ended");
    QueueRunner(enginePath(), log).run();
    log.info(readQueue().paused ? "The queue is paused" : "The queue has nothing left to run");
}

Sweep parseSweep(const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) throw BadInput("--sweep: expected KEY=A,B,C, but found \"{}\"", text);
    return {trimmed(text.substr(0, equals)), text.substr(equals + 1)};
}

void add(const Arguments& arguments) {
    const QueueArguments& queue = arguments.queue;
    std::vector<Config> configs{readConfig(arguments)};
    if (queue.sweep) configs = expandSweep(configs.front(), parseSweep(*queue.sweep));
    std::ranges::for_each(configs, prepareGpus);
    const TextList gpus = std::ranges::any_of(configs, mayUseGpus) ? doctor::gpuUuids() : TextList();
    if (queue.spread) configs = spreadOverGpus(std::move(configs), gpus);
    const auto folder =
        arguments.runFolder.empty() ? std::nullopt : std::optional(RunFolder(arguments.runFolder));
    for (const QueueEntry& entry : enqueue(configs, gpus, folder)) {
        fmt::print("{}\t", entry.id);
        printPath(entry.folder.native());
    }
    if (readQueue().paused) fmt::print(stderr, "The queue is paused; to go on: reelsmith queue resume\n");
}

Json asJson(const QueueReport& report) {
    Json json{{"paused", report.paused}, {"runner", report.hasRunner}, {"entries", Json::array()}};
    for (const auto& [entry, status, note] : report.rows) {
        json["entries"].push_back({{"id", entry.id},
                                   {"name", entry.name},
                                   {"state", stateName(entry.state)},
                                   {"devices", entry.devices.names},
                                   {"folder", entry.folder.string()},
                                   {"step", status ? Json(status->step) : Json()},
                                   {"total_steps", status ? Json(status->totalSteps) : Json()},
                                   {"error", entry.error.empty() ? Json() : Json(entry.error)}});
    }
    return json;
}

void printTable(const QueueReport& report) {
    if (report.rows.empty()) return fmt::print("The queue is empty{}.\n", report.paused ? " and paused" : "");
    constexpr const char* line = "{:>4}  {:<9} {:<13} {:<15} {}\n";
    fmt::print(line, "ID", "STATE", "STEP", "DEVICES", "FOLDER");
    for (const auto& [entry, status, note] : report.rows) {
        fmt::print(line, entry.id, stateName(entry.state),
                   status ? fmt::format("{}/{}", status->step, status->totalSteps) : "",
                   fmt::format("{}", fmt::join(entry.devices.names, ",")), printable(entry.folder.native()));
        if (!note.empty()) fmt::print("      {}\n", replaceAll(printableLines(note), "\n", "\n      "));
    }
    if (report.hasWork && !report.hasRunner)
        fmt::print("No runner is at work; to go on: reelsmith queue resume\n");
}

void change(Queue& queue, const QueueArguments& arguments) {
    const std::string& action = arguments.action;
    if (action == "pause" || action == "resume") queue.paused = action == "pause";
    if (action == "clear") queue.removeFinished();
    for (const int64_t id : arguments.ids) {
        if (action == "remove") queue.remove(id);
        if (action == "retry") queue.retry(id);
        if (action == "stop") queue.stop(id);
        if (action == "move") queue.move(id, arguments.place - 1);
    }
}

}  // namespace

ExitCode queueCommand(const Arguments& arguments) {
    const std::string& action = arguments.queue.action;
    if (action.empty()) {
        runQueue();
    } else if (action == "list") {
        arguments.json ? fmt::print("{}\n", printableLines(dumpJson(asJson(reportQueue()), 2)))
                       : printTable(reportQueue());
    } else {
        action == "add" ? add(arguments) : editQueue([&](Queue& queue) { change(queue, arguments.queue); });
        ensureQueueRunner(enginePath());
    }
    return ExitCode::Done;
}

}  // namespace reelsmith
