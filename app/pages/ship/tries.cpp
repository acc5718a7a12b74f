#include "app/pages/ship/tries.h"

#include <unistd.h>

#include <QCryptographicHash>

#include <algorithm>

#include "app/core/engine_call.h"
#include "trainer/base/json.h"
#include "trainer/config/yaml/yaml_text.h"

namespace reelsmith {
namespace {

constexpr auto recordName = "try.json";

/// In the user's cache if the run folder is not writable.
fs::path triesFolder(const RunFolder& run) {
    if (::access(run.root().c_str(), W_OK) == 0) return run.root() / "tries";
    const QByteArray name = QCryptographicHash::hash(run.root().c_str(), QCryptographicHash::Sha256).toHex();
    return cacheFolder() / "tries" / name.left(16).toStdString();
}

std::optional<Try> readTry(const fs::path& folder) {
    try {
        const JsonFile json(folder / recordName);
        json.expectFormat(runFormat);
        const auto text = [&](const char* key) {
            return json.has(key) ? std::optional(json.get<std::string>(key)) : std::nullopt;
        };
        return Try{.step = json.get<int64_t>("step"),
                   .weights = json.get<std::string>("weights"),
                   .prompt = text("prompt"),
                   .laterPrompt = text("later_prompt"),
                   .settings = json.get<std::map<std::string, std::string>>("settings"),
                   .folder = folder};
    } catch (const BadInput&) {
        return std::nullopt;
    }
}

}  // namespace

QString renderTry(const RunFolder& run, const Try& request, const std::stop_token& stop) {
    run.expectRun();
    TextList arguments{"sample",    run.root(),     "--step", std::to_string(request.step),
                       "--weights", request.weights};
    for (const auto& [key, value] : request.settings)
        arguments.insert(arguments.end(), {"--set", fmt::format("{}={}", key, value)});
    Json record{{"format", runFormat},
                {"step", request.step},
                {"weights", request.weights},
                {"settings", request.settings}};
    if (request.prompt) {
        arguments.insert(arguments.end(), {"--set", "preview.prompts=" + flowList({*request.prompt})});
        record["prompt"] = *request.prompt;
    }
    if (const auto& later = request.laterPrompt) {  // even if empty, to override the run's own
        arguments.insert(
            arguments.end(),
            {"--set", "preview.later_prompts=" + flowList(later->empty() ? TextList{} : TextList{*later})});
        record["later_prompt"] = *later;
    }
    return runEngineInto(triesFolder(run) / uniqueName(), arguments, stop, [&](const fs::path& folder) {
        writeAtomically(folder / recordName, dumpJson(record, 2) + "\n", Durability::Cached);
    });
}

std::vector<Try> listTries(const RunFolder& run) {
    std::vector<Try> tries;
    std::error_code none;
    for (const auto& entry : fs::directory_iterator(triesFolder(run), none)) {
        if (entry.path().filename().string().starts_with('.')) continue;
        if (std::optional<Try> found = readTry(entry)) tries.push_back(*std::move(found));
    }
    std::ranges::sort(tries, std::greater(), &Try::folder);
    return tries;
}

}  // namespace reelsmith
