#include "trainer/jobs/scripts/job_spec.h"

#include <algorithm>
#include <regex>

#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/config/limits.h"

namespace reelsmith {
namespace {

using namespace std::chrono_literals;

/// The whole match and its groups, or nothing.
TextList match(const std::string& text, const char* pattern) {
    constexpr size_t longest = 255;  // std::regex recurses for each character
    std::smatch groups;
    if (text.size() > longest || !std::regex_match(text, groups, std::regex(pattern, std::regex::icase)))
        return {};
    return {groups.begin(), groups.end()};
}

auto matching(const char* pattern, const char* expectation) {
    return [=](const std::string& text) {
        if (match(text, pattern).empty()) throw BadInput("expected {}, but found \"{}\"", expectation, text);
        return text;
    };
}

auto count(double min, double max) {
    return [=](const std::string& text) {
        return std::get<int64_t>(Setting{.type = SettingType::Integer, .min = min, .max = max}.parse(text));
    };
}

std::string oneLine(const std::string& text) {
    if (std::ranges::any_of(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }))
        throw BadInput("cannot hold a line break or another control character");
    return text;
}

/// Slurm takes a bare number for megabytes, which few who write 64 mean.
std::string memorySize(const std::string& text) {
    if (text == "0") return text;
    const TextList parts = match(text, "([1-9][0-9]{0,8}) ?([MGT])(?:i?B)?");
    if (parts.empty()) throw BadInput("expected a size such as 500M or 64G, but found \"{}\"", text);
    return parts[1] + static_cast<char>(std::toupper(parts[2][0]));
}

/// Takes sbatch's forms, but for "12:30", which it reads as minutes and seconds and people as hours and
/// minutes.
std::chrono::minutes timeLimit(const std::string& text) {
    for (const char* form :
         {R"((?:(\d{1,4})d)? ?(?:(\d{1,5})h)? ?(?:(\d{1,6})m(?:in)?)?())", R"(()()(\d{1,6})())",
          R"(()(\d{1,5}):([0-5]?\d):([0-5]?\d))", R"((\d{1,4})-(\d{1,2})(?::([0-5]?\d)(?::([0-5]?\d))?)?)"}) {
        const TextList parts = match(text, form);
        if (parts.empty()) continue;
        const auto number = [&](size_t group) { return std::stoll("0" + parts[group]); };
        const auto limit = number(1) * 24h + number(2) * 1h + number(3) * 1min + number(4) * 1s;
        if (limit > 0s) return std::chrono::ceil<std::chrono::minutes>(limit);
    }
    throw BadInput("expected a time such as 90m, 12h, 2d, 12:30:00 or 1-12:00:00, but found \"{}\"", text);
}

std::string engineName(const std::string& text) {
    if (text.starts_with('/') || text.find('/') == std::string::npos) return text;
    throw BadInput("expected an absolute path, or a name to find in PATH, but found \"{}\"", text);
}

std::string sbatchOption(const std::string& text) {
    if (!text.starts_with('-'))
        throw BadInput("expected an option such as --qos=long, but found \"{}\"", text);
    return oneLine(text);
}

/// Reads entries and collects what is wrong with them.
class Reader {
public:
    explicit Reader(const JobEntries& entries) : entries_(entries) {}

    /// Gives `take` each value that the option has.
    void each(const std::string& key, const std::function<void(const std::string&)>& take) {
        const auto entry = entries_.find(key);
        if (entry == entries_.end() || !findJobOption(key)->appliesTo(kindOf(entries_))) return;
        const auto* list = std::get_if<TextList>(&entry->second);
        for (const auto& text : list != nullptr ? *list : TextList{std::get<std::string>(entry->second)}) {
            try {
                if (!isUtf8(text) || text.find('\0') != std::string::npos)
                    throw BadInput("the value is not UTF-8 text");
                if (!trimmed(text).empty()) take(text);
            } catch (const BadInput& error) {
                reject(key, error.what());
            }
        }
    }

    template <typename Target, typename Parse>
    void read(const std::string& key, Target& target, const Parse& parse) {
        each(key, [&](const std::string& text) { target = Target(parse(trimmed(text))); });
    }

    void reject(const std::string& key, std::string message) {
        problems_.push_back({.key = key, .message = std::move(message)});
    }

    void finish() {
        if (!problems_.empty()) throw ConfigError(std::move(problems_));
    }

private:
    const JobEntries& entries_;
    std::vector<Problem> problems_;
};

}  // namespace

JobSpec parseJobSpec(const JobEntries& entries) {
    JobSpec spec{.kind = kindOf(entries)};
    Reader reader(entries);
    reader.each("kind", [](const std::string& name) {
        if (std::ranges::find(jobKindNames, name) == jobKindNames.end())
            throw BadInput("expected shell, torchrun or slurm, but found \"{}\"", name);
    });
    reader.read("nodes", spec.nodes, count(1, 65535));
    reader.read("gpus", spec.gpus, count(0, maxDevices));
    reader.read("cpu-ranks", spec.cpuRanks, count(1, maxDevices));
    reader.read("cpus", spec.cpus, count(1, 4096));
    reader.read("gpu-type", spec.gpuType, matching(R"([\w.+-]+)", "a name such as a100"));
    reader.read("memory", spec.memory, memorySize);
    reader.read("time", spec.time, timeLimit);
    if (spec.time) spec.saveTime = std::min(spec.saveTime, std::chrono::seconds(*spec.time) / 4);
    reader.read("save-seconds", spec.saveTime, count(1, 65535));
    reader.read("partition", spec.partition, oneLine);
    reader.read("account", spec.account, oneLine);
    reader.read("master-addr", spec.masterAddress,
                matching(R"(\w[\w.-]*)", "a host name or an IPv4 address, without a port"));
    reader.read("master-port", spec.masterPort, count(1, 65535));
    reader.read("engine", spec.engine, engineName);
    reader.each("map", [&](const std::string& rule) { spec.paths.add(rule); });
    reader.each("setup", [&](const std::string& line) { spec.setup.push_back(replaceAll(line, "\r", "")); });
    reader.each("sbatch",
                [&](const std::string& line) { spec.sbatch.push_back(sbatchOption(trimmed(line))); });

    if (spec.gpus.value_or(0) > 0 && spec.cpuRanks)
        reader.reject("cpu-ranks", "ranks train on GPUs or on CPUs; leave this out, or ask for 0 GPUs");
    if (spec.time && spec.saveTime * 2 > *spec.time)
        reader.reject("save-seconds", "must be at most half of the time limit");
    reader.finish();
    return spec;
}

}  // namespace reelsmith
