#include "trainer/jobs/queue/queue.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "trainer/base/json.h"
#include "trainer/jobs/host/host_state.h"

namespace reelsmith {
namespace {

constexpr int queueFormat = 1;
constexpr std::array<std::string_view, 5> stateNames{"waiting", "running", "finished", "stopped", "failed"};

fs::path queueFile() {
    return hostStateFolder() / "queue.json";
}

Json toJson(const QueueEntry& entry) {
    return {{"id", entry.id},
            {"name", entry.name},
            {"folder", entry.folder.string()},
            {"devices", entry.devices.names},
            {"identities", entry.devices.identities},
            {"gpus", entry.gpus},
            {"state", stateName(entry.state)},
            {"error", entry.error},
            {"stop_wanted", entry.stopWanted},
            {"restart_wanted", entry.restartWanted},
            {"held_run", entry.hadRun},
            {"generation", entry.generation},
            {"saved_step", entry.savedStep},
            {"fruitless_starts", entry.startsWithoutProgress},
            {"config", entry.config}};
}

QueueEntry entryFrom(const JsonFile& json) {
    const auto state = std::ranges::find(stateNames, json.get<std::string>("state")) - stateNames.begin();
    if (state == std::ssize(stateNames)) json.reject("state", "is not one of a queue's");
    return {.id = json.get<int64_t>("id"),
            .name = json.get<std::string>("name"),
            .folder = json.get<std::string>("folder"),
            .config = json.get<std::string>("config"),
            .devices = {json.get<TextList>("devices"), json.get<TextList>("identities")},
            .gpus = json.get<TextList>("gpus"),
            .state = static_cast<EntryState>(state),
            .error = json.get<std::string>("error"),
            .stopWanted = json.get<bool>("stop_wanted"),
            .restartWanted = json.get<bool>("restart_wanted", false),
            .hadRun = json.get<bool>("held_run", json.get<int64_t>("generation") > 0),
            .generation = json.get<int64_t>("generation"),
            .savedStep = json.get<int64_t>("saved_step"),
            .startsWithoutProgress = json.get<int64_t>("fruitless_starts")};
}

void write(const Queue& queue, bool hasGrown) {
    Json json{{"format", queueFormat}, {"paused", queue.paused}, {"last_id", queue.lastId}};
    json["entries"] = Json::array();
    for (const QueueEntry& entry : queue.entries) json["entries"].push_back(toJson(entry));
    const std::string text = dumpJson(json, 2) + "\n";
    // Half of what can be read back, which leaves room for the errors of the entries.
    if (hasGrown && text.size() > maxTextFileBytes / 2)
        throw BadInput("the queue would be larger than {} MiB; remove or clear some entries",
                       maxTextFileBytes >> 21U);
    writeAtomically(queueFile(), text);
    File(hostStateFolder(), O_RDONLY).sync();  // or a power cut could undo the rename
}

}  // namespace

std::string_view stateName(EntryState state) {
    return stateNames.at(static_cast<size_t>(state));
}

const QueueEntry& Queue::add(QueueEntry entry) {
    if (parseJson(dumpJson(entry.folder.string())) != entry.folder.string())
        throw BadInput("{} cannot be queued, as its name is not UTF-8", entry.folder.string());
    for (const QueueEntry& other : entries) {
        if (other.folder == entry.folder && !other.hasEnded())
            throw BadInput("{} is in the queue already, as entry {}", entry.folder.string(), other.id);
    }
    std::erase_if(entries, [&](const QueueEntry& other) { return other.folder == entry.folder; });
    entry.id = ++lastId;
    return entries.emplace_back(std::move(entry));
}

void Queue::remove(int64_t id) {
    if (at(id).state == EntryState::Running) throw BadInput("entry {} is running; stop it first", id);
    entries.erase(std::ranges::find(entries, id, &QueueEntry::id));
}

void Queue::removeFinished() {
    std::erase_if(entries, [](const QueueEntry& entry) { return entry.state == EntryState::Finished; });
}

void Queue::retry(int64_t id) {
    QueueEntry& entry = at(id);
    if (entry.state != EntryState::Stopped && entry.state != EntryState::Failed)
        throw BadInput("entry {} is {}; only a stopped or failed one can be retried", id,
                       stateName(entry.state));
    entry.state = EntryState::Waiting;
    entry.error.clear();
    entry.stopWanted = false;
    entry.startsWithoutProgress = 0;
}

void Queue::stop(int64_t id) {
    QueueEntry& entry = at(id);
    if (entry.hasEnded()) throw BadInput("entry {} has {} already", id, stateName(entry.state));
    if (entry.state == EntryState::Waiting) entry.state = EntryState::Stopped;
    entry.stopWanted = true;
    entry.restartWanted = false;
}

void Queue::move(int64_t id, size_t place) {
    QueueEntry entry = at(id);
    entries.erase(std::ranges::find(entries, id, &QueueEntry::id));
    entries.insert(entries.begin() + static_cast<ptrdiff_t>(std::min(place, entries.size())),
                   std::move(entry));
}

QueueEntry& Queue::at(int64_t id) {
    const auto found = std::ranges::find(entries, id, &QueueEntry::id);
    if (found == entries.end()) throw BadInput("the queue has no entry {}", id);
    return *found;
}

bool Queue::hasWork() const {
    return std::ranges::any_of(entries, [&](const QueueEntry& entry) {
        return entry.state == EntryState::Running || (entry.state == EntryState::Waiting && !paused);
    });
}

Queue readQueue() {
    if (!fs::exists(queueFile())) return {};
    const JsonFile file(queueFile());
    file.expectFormat(queueFormat);
    Queue queue{.paused = file.get<bool>("paused"), .lastId = file.get<int64_t>("last_id")};
    const auto entries = file.get<std::vector<nlohmann::json>>("entries");
    queue.entries.reserve(entries.size());
    for (const nlohmann::json& entry : entries) queue.entries.push_back(entryFrom({file.path(), entry}));
    return queue;
}

void editQueue(const std::function<void(Queue&)>& change) {
    const FileLock turn(hostStateFolder() / "queue.lock");
    const Queue before = readQueue();
    Queue queue = before;
    change(queue);
    if (queue != before) write(queue, queue.lastId > before.lastId);
}

}  // namespace reelsmith
