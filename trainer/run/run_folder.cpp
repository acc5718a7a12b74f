#include "trainer/run/run_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <charconv>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/config.h"

namespace reelsmith {
namespace {

constexpr std::string_view stepPrefix = "step-";

std::string stepName(int64_t step) {
    return fmt::format("{}{}", stepPrefix, step);
}

std::vector<int64_t> stepsIn(const fs::path& folder, std::error_code& error) {
    std::vector<int64_t> steps;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
        const std::string name = entry->path().filename().string();
        if (!name.starts_with(stepPrefix)) continue;
        int64_t step = 0;
        std::from_chars(name.data() + stepPrefix.size(), name.data() + name.size(), step);
        if (name == stepName(step)) steps.push_back(step);
    }
    std::ranges::sort(steps);
    return steps;
}

}  // namespace

RunFolder::RunFolder(const fs::path& root) : root_(resolvePath((root / ".").string(), ".")) {}

RunFolder RunFolder::fromResolved(fs::path root) {
    RunFolder folder;
    folder.root_ = std::move(root);
    return folder;
}

RunFolder RunFolder::opened() const {
    RunFolder folder = *this;
    folder.open_ = std::make_shared<const File>(ioPath(), O_RDONLY | O_DIRECTORY);
    return folder;
}

fs::path RunFolder::currentPath() const {
    std::error_code unknown;
    const fs::path now = fs::read_symlink(ioPath(), unknown);
    return open_ && fs::equivalent(now, ioPath(), unknown) ? now : root_;
}

std::string RunFolder::withUserPaths(std::string message) const {
    return replaceAll(std::move(message), (ioPath() / "").string(), (currentPath() / "").string());
}

fs::path RunFolder::sample(int64_t step) const {
    return samples() / stepName(step);
}

fs::path RunFolder::checkpoint(int64_t step) const {
    return checkpoints() / stepName(step);
}

// A config.yaml alone may be the user's own file. The engine creates the lock before its config, and the
// status soon after, which also covers a copy made without hidden files.
bool RunFolder::containsRun() const {
    std::error_code unreadable;
    const auto has = [&](const fs::path& file) { return fs::exists(file, unreadable); };
    return has(config()) && (has(lock()) || has(status()));
}

void RunFolder::expectRun() const {
    if (!containsRun()) throw BadInput("{}", withPathHint(root_.string() + " is not a run folder", root_));
}

void RunFolder::expectRunOrEmpty() const {
    if (containsRun() || !fs::exists(root_)) return;
    if (!fs::is_directory(root_)) throw BadInput("{} is a file, not a run folder", root_.string());
    for (const fs::path& own : {config(), metrics(), status(), history(), log(), requests(), samples(),
                                checkpoints(), firstBatch(), tensorBoard()}) {
        if (!fs::exists(own)) continue;
        throw BadInput("{} is not a run folder, and a run would write over its {}; choose another folder",
                       root_.string(), own.filename().string());
    }
}

std::vector<int64_t> RunFolder::sampleSteps() const {
    std::error_code gone;
    return stepsIn(samples(), gone);
}

std::vector<int64_t> RunFolder::checkpointSteps() const {
    std::error_code error;
    std::vector<int64_t> steps = stepsIn(checkpoints(), error);
    if (error && error != std::errc::no_such_file_or_directory)
        throw BadInput("cannot list {}: {}", checkpoints().string(), error.message());
    return steps;
}

RunFolder newRunFolder(const Config& config) {
    const std::string& parent = config.text("output.path");
    // The time alone would give one folder to the jobs of a sweep that are written or started together.
    const std::string unique = uniqueName();
    return RunFolder(timestampedPath(parent.empty() ? "runs" : parent, config.name()) +=
                     "-" + unique.substr(unique.size() - 6));
}

}  // namespace reelsmith
