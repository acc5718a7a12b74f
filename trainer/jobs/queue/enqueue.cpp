#include "trainer/jobs/queue/enqueue.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/limits.h"
#include "trainer/config/values/list_values.h"

namespace reelsmith {
namespace {

constexpr size_t maxLabelBytes = 40;  // bytes
constexpr size_t maxSweepValues = 1000;

/// The pieces between the commas that are in neither quotes nor brackets.
TextList splitValues(std::string_view text) {
    TextList values(1);
    bool quoted = false;
    int depth = 0;
    for (const char letter : text) {
        if (letter == '"') quoted = !quoted;
        if (!quoted) depth += static_cast<int>(letter == '[') - static_cast<int>(letter == ']');
        if (letter == ',' && !quoted && depth == 0) {
            values.emplace_back();
        } else {
            values.back() += letter;
        }
    }
    if (quoted || depth != 0) throw BadInput("a quote or a bracket is not closed in {}", text);
    for (std::string& value : values) value = trimmed(value);
    std::erase(values, "");
    return values;
}

std::string unquoted(const std::string& text) {
    const bool quoted = text.size() > 1 && text.starts_with('"') && text.ends_with('"');
    return quoted ? text.substr(1, text.size() - 2) : text;
}

RawValue sweepEntry(const Setting& setting, const std::string& text) {
    if (!setting.isList() || !text.starts_with('[') || !text.ends_with(']')) return unquoted(text);
    TextList items = splitValues(text.substr(1, text.size() - 2));
    std::ranges::transform(items, items.begin(), unquoted);
    return items;
}

Value parseValue(const Setting& setting, const std::string& text, const fs::path& base) {
    Value value = setting.parse(sweepEntry(setting, text));
    if (!setting.hasPaths()) return value;
    return mapPaths(value, [&](const std::string& path) { return resolvePath(path, base / "."); });
}

/// Safe in a folder's name, whatever the value holds.
std::string labelOf(const Setting& setting, const std::string& text, const Value& value) {
    const std::string source =
        setting.hasPaths() ? fmt::format("{}", fmt::join(pathsIn(fileNamesIn(value)), "-")) : text;
    return sanitizeFileName(source, maxLabelBytes, '_', ".-");
}

Config renamed(const Config& config, std::string name) {
    Config::Fields fields;
    for (const Setting& setting : config.schema().settings)
        fields[setting.key] = {config.value(setting.key), {}};
    return {config.schema(), std::move(name), std::move(fields)};
}

QueueEntry planEntry(const Config& config, const TextList& gpus, const RunFolder& folder) {
    config.checkPathsExist();
    folder.expectRunOrEmpty();
    return {.name = folder.containsRun() ? folder.root().filename().string() : config.name(),
            .folder = folder.root(),
            .config = config.toYaml(),
            .devices = chooseDevices(config, gpus),
            .gpus = gpus,
            .hadRun = folder.containsRun()};
}

}  // namespace

std::vector<Config> expandSweep(const Config& config, const Sweep& sweep) {
    const Setting* setting = config.schema().find(sweep.key);
    if (setting == nullptr) {
        const std::string nearest = config.schema().nearest(sweep.key);
        throw BadInput("{}: unknown setting{}", sweep.key,
                       nearest.empty() ? "" : "; did you mean " + nearest + "?");
    }
    const TextList texts = splitValues(sweep.values);
    if (texts.size() > maxSweepValues)
        throw BadInput("{}: a sweep may have up to {} values", sweep.key, formatCount(maxSweepValues));
    std::vector<Config> configs;
    std::set<std::string> values;
    std::set<std::string> labels{""};
    for (const std::string& text : texts) {
        try {
            const Value value = parseValue(*setting, text, sweep.base);
            if (!values.insert(formatValue(value)).second) throw BadInput("{} is given twice", text);
            // Values that differ only in what a name cannot hold are told apart by their places.
            std::string label = labelOf(*setting, text, value);
            while (!labels.insert(label).second)
                label += fmt::format("{}{}", label.empty() ? "" : "-", configs.size() + 1);
            configs.push_back(
                renamed(config.with(sweep.key, value),
                        fmt::format("{}-{}-{}", config.name(), split(sweep.key, '.').back(), label)));
            checkLimits(configs.back());
        } catch (const ConfigError& error) {
            throw BadInput("{}: {}", sweep.key, error.problems().front().message);
        } catch (const BadInput& error) {
            throw BadInput("{}: {}", sweep.key, error.what());
        }
    }
    if (configs.empty()) throw BadInput("{}: give the values to try, with commas between them", sweep.key);
    return configs;
}

std::vector<Config> spreadOverGpus(std::vector<Config> configs, const TextList& gpus) {
    for (size_t turn = 0; Config& config : configs) {
        const DeviceChoice choice = chooseDevices(config, gpus);
        if (!choice.isCpu())
            config = config.with("devices", TextList{choice.names[turn++ % choice.names.size()]});
    }
    return configs;
}

std::vector<QueueEntry> enqueue(const std::vector<Config>& configs, const TextList& gpus,
                                const std::optional<RunFolder>& folder) {
    if (folder && configs.size() > 1) throw BadInput("the runs of a sweep cannot share one folder");
    std::vector<QueueEntry> entries;
    entries.reserve(configs.size());
    for (const Config& config : configs)
        entries.push_back(planEntry(config, gpus, folder ? *folder : newRunFolder(config)));
    editQueue([&](Queue& queue) {
        for (QueueEntry& entry : entries) entry = queue.add(entry);
    });
    return entries;
}

bool restartInQueue(const Config& config, const RunFolder& folder) {
    bool isQueued = false;
    editQueue([&](Queue& queue) {
        for (QueueEntry& entry : queue.entries) {
            if (entry.folder != folder.root() || entry.state != EntryState::Running) continue;
            entry.config = config.toYaml();
            entry.devices = chooseDevices(config, entry.gpus);
            isQueued = entry.stopWanted = entry.restartWanted = true;
        }
    });
    return isQueued;
}

}  // namespace reelsmith
