#include "trainer/config/config.h"

#include <algorithm>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/printable.h"
#include "trainer/config/yaml/yaml_text.h"

namespace reelsmith {
namespace {

/// With a point before any exponent, without which YAML 1.1 readers see text.
std::string formatReal(double number) {
    std::string text = fmt::format("{}", number);
    const size_t exponent = text.find('e');
    if (exponent != std::string::npos && text.find('.') == std::string::npos) text.insert(exponent, ".0");
    return text;
}

std::string formatSpan(Span span) {
    if (span.unit == Span::Unit::Steps) return std::to_string(span.plainSteps());
    if (span.unit == Span::Unit::Percent) return fmt::format("{}%", span.amount);
    return fmt::format("{} epoch{}", span.amount, span.amount == 1 ? "" : "s");
}

}  // namespace

std::string formatValue(const Value& value) {
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
    if (const auto* count = std::get_if<int64_t>(&value)) return std::to_string(*count);
    if (const auto* number = std::get_if<double>(&value)) return formatReal(*number);
    if (const auto* span = std::get_if<Span>(&value)) return formatSpan(*span);
    if (const auto* text = std::get_if<std::string>(&value)) return quotedScalar(*text);
    return flowList(std::get<TextList>(value));
}

bool Config::hasDefaultValue(std::string_view key) const {
    const Value& given = value(key);
    const Setting& setting = *schema_->find(key);
    return setting.defaultValue && given == setting.parse(*setting.defaultValue);
}

Config Config::with(const std::string& key, Value value) const {
    Config copy = *this;
    copy.fields_.at(key).value = std::move(value);
    return copy;
}

std::string Config::toYaml() const {
    std::string yaml = fmt::format("version: {}\nrecipe: {}\n", configFormat, schema_->recipe);
    std::string section;
    for (const Setting& setting : schema_->settings) {
        if (setting.section() != section) yaml += fmt::format("\n{}:\n", section = setting.section());
        const std::string indent = section.empty() ? "" : "  ";
        yaml += indent + setting.key.substr(setting.key.find('.') + 1) + ":";
        if ((setting.type == SettingType::Lines || setting.isPathList()) && !list(setting.key).empty()) {
            for (const auto& item : list(setting.key))
                yaml += fmt::format("\n{}  - {}", indent, quotedScalar(item));
        } else {
            yaml += " " + formatValue(value(setting.key));
        }
        yaml += '\n';
    }
    return yaml;
}

std::vector<Problem> Config::missingPaths() const {
    std::vector<Problem> problems;
    for (const Setting& setting : schema_->settings) {
        if (!setting.hasPaths()) continue;
        for (const std::string& path : pathsIn(value(setting.key))) {
            std::string reason = setting.type == SettingType::OutputPath ? misnamedFolderReason(path)
                                                                         : missingPathReason(path);
            if (reason.empty()) continue;
            if (setting.isPathList() && path.find(',') != std::string::npos)
                reason += "; several paths go in brackets, as in [a, b]";
            problems.push_back(problem(setting.key, std::move(reason)));
        }
    }
    return problems;
}

void Config::checkPathsExist() const {
    if (auto missing = missingPaths(); !missing.empty()) throw ConfigError(std::move(missing));
}

Problem Config::problem(std::string_view key, std::string message) const {
    return {.origin = field(key).origin, .key = std::string(key), .message = std::move(message)};
}

void Config::reject(std::string_view key, std::string message) const {
    throw ConfigError({problem(key, std::move(message))});
}

const Config::Field& Config::field(std::string_view key) const {
    const auto found = fields_.find(key);
    if (found == fields_.end()) throw std::logic_error(fmt::format("no setting is declared as {}", key));
    return found->second;
}

TextList pathsIn(const Value& value) {
    const auto* list = std::get_if<TextList>(&value);
    return list != nullptr ? *list : TextList{std::get<std::string>(value)};
}

Value mapPaths(Value value, const std::function<std::string(const std::string&)>& change) {
    auto* list = std::get_if<TextList>(&value);
    if (list == nullptr) return change(std::get<std::string>(value));
    std::ranges::transform(*list, list->begin(), change);
    return value;
}

bool hasScheme(std::string_view path) {
    const size_t end = path.find("://");
    return end != std::string_view::npos && end > 1 &&  // one letter is a Windows drive

           std::ranges::all_of(path.substr(0, end), [](char letter) { return std::isalnum(letter) != 0; });
}

std::string missingPathReason(const std::string& path) {
    std::error_code error;
    if (path.empty() || hasScheme(path) || fs::exists(path, error)) return {};
    return withPathHint(printable(path) + (error ? ": " + error.message() : " does not exist"), path);
}

std::string miswrittenPathReason(const std::string& path) {
    return explainMissingPath(path).empty() ? "" : missingPathReason(path);
}

fs::path absolutePathFrom(const std::string& path, const fs::path& base) {
    const char* home = std::getenv("HOME");
    const bool inHome = home != nullptr && (path == "~" || path.starts_with("~/"));
    return inHome ? fs::path(home + path.substr(1)) : fs::absolute(base / path);
}

std::string resolvePath(const std::string& path, const fs::path& base) {
    if (path.empty() || hasScheme(path)) return path;
    const fs::path whole = absolutePathFrom(path, base);
    std::error_code unreadable;
    fs::path resolved = fs::weakly_canonical(whole, unreadable);
    if (unreadable) resolved = whole.lexically_normal();
    return (resolved.has_filename() ? resolved : resolved.parent_path()).string();
}

}  // namespace reelsmith
