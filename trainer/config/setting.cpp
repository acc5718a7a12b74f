#include "trainer/config/setting.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "trainer/base/errors.h"
#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"

namespace reelsmith {
namespace {

/// Takes "1e-4", "+3" and "10_000", but not "1,5", which means different things to different people.
std::optional<double> toNumber(std::string text) {
    std::erase(text, '_');
    const char* first = text.data() + (text.starts_with('+') ? 1 : 0);
    const char* last = text.data() + text.size();
    double number = 0;
    const auto [end, error] = std::from_chars(first, last, number);
    if (error != std::errc() || end != last || !std::isfinite(number)) return std::nullopt;
    return number;
}

std::optional<double> toReal(const Setting& setting, const std::string& word) {
    const auto number = toNumber(word);
    return number && *number >= setting.min && *number <= setting.max ? number : std::nullopt;
}

std::optional<int64_t> toCount(const Setting& setting, const std::string& word) {
    const auto number = toReal(setting, word);
    // "1.000" is a thousand in much of the world, so a count with a point is not taken for 1.
    const bool hasBarePoint = word.find('.') != std::string::npos && word.find('e') == std::string::npos;
    if (!number || *number != std::floor(*number) || hasBarePoint) return std::nullopt;
    return static_cast<int64_t>(*number);
}

std::optional<Span> toSpan(const Setting& setting, std::string word) {
    const auto takeUnit = [&](std::string_view unit) {
        const bool found = word.ends_with(unit);
        if (found) word = trimmed(word.substr(0, word.size() - unit.size()));
        return found;
    };
    const bool inEpochs = takeUnit("epochs") || takeUnit("epoch");
    if (inEpochs || takeUnit("%")) {
        const double amount = toNumber(word).value_or(-1);
        if (amount < 0 || (amount == 0 && setting.min > 0) || amount > (inEpochs ? setting.max : 100))
            return std::nullopt;
        return Span{amount, inEpochs ? Span::Unit::Epochs : Span::Unit::Percent};
    }
    if (!takeUnit("steps")) takeUnit("step");
    const auto steps = toCount(setting, word);
    return steps ? std::optional(Span{static_cast<double>(*steps)}) : std::nullopt;
}

std::optional<Value> toValue(const Setting& setting, const std::string& text) {
    std::string word = asciiLower(trimmed(text));
    if (std::ranges::find(setting.choices, word) != setting.choices.end()) return word;
    switch (setting.type) {
        case SettingType::Flag:
            if (word == "true" || word == "yes" || word == "on") return true;
            if (word == "false" || word == "no" || word == "off") return false;
            return std::nullopt;
        case SettingType::Integer: return toCount(setting, word);
        case SettingType::Real: return toReal(setting, word);
        case SettingType::Span: return toSpan(setting, word);
        case SettingType::Choice: return std::nullopt;
        case SettingType::InputPaths:
            if (word.empty()) return TextList();
            [[fallthrough]];
        case SettingType::Lines:
        case SettingType::Words: {
            TextList lines = split(text, '\n');
            std::erase(lines, "");
            return lines;
        }
        case SettingType::InputPath:
            if (!word.empty()) return text;
            if (setting.defaultValue) return word;
            return std::nullopt;
        case SettingType::OutputPath:
        case SettingType::Text: return text;
    }
    return std::nullopt;
}

}  // namespace

std::string Setting::section() const {
    const size_t dot = key.find('.');
    return dot == std::string::npos ? "" : key.substr(0, dot);
}

std::string Setting::expectation() const {
    const std::string range =
        max == Setting().max ? fmt::format("of at least {}", min) : fmt::format("from {} to {}", min, max);
    const std::string orWord = choices.empty() ? "" : fmt::format(", or {}", fmt::join(choices, " or "));
    switch (type) {
        case SettingType::Flag: return "true or false" + orWord;
        case SettingType::Integer: return "a whole number " + range + orWord;
        case SettingType::Span:
            return fmt::format("a whole number {}, or a length such as 2 epochs{}", range,
                               min > 0 ? "" : " or 5%");
        case SettingType::Real: return "a number " + range + orWord;
        case SettingType::Choice: return fmt::format("one of {}", fmt::join(choices, ", "));
        case SettingType::Lines:
        case SettingType::Words: return "a list";
        case SettingType::InputPaths: return "a path, or a list of paths";
        case SettingType::InputPath:
        case SettingType::OutputPath: return "a path";
        case SettingType::Text: break;
    }
    return "text";
}

Value Setting::parse(const RawValue& entry) const {
    if (const auto* list = std::get_if<TextList>(&entry)) {
        if (!isList()) throw BadInput("expected {}, but found a list", expectation());
        // An item's place pairs it with a prompt or a strength, so an empty one is not just left out.
        for (size_t i = 0; isPathList() && i < list->size(); ++i) {
            if (std::get<TextList>(parse((*list)[i])).empty()) throw BadInput("item {} is empty", i + 1);
        }
        return *list;
    }
    const auto& text = std::get<std::string>(entry);
    // The system would read a path only up to a zero byte. yaml-cpp gives \N and \_ as bytes that are not
    // UTF-8.
    if (hasPaths() && text.find('\0') != std::string::npos)
        throw BadInput("{} is not a path; {}", printable(text), explainMissingPath(text));
    if (!isUtf8(text)) {
        const bool mayBeEscape = hasPaths() && text.find_first_of("\x85\xA0") != std::string::npos;
        throw BadInput(
            "the value is not UTF-8 text{}",
            mayBeEscape ? "; backslashes in double quotes are escapes, so write / between folders" : "");
    }
    if (auto value = toValue(*this, text)) return *std::move(value);
    if (trimmed(text).empty()) throw BadInput("expected {}, but it is empty", expectation());
    const double number = toNumber(text).value_or(0);
    if (number > max && max == Setting().max) throw BadInput("{} is too large; the limit is {}", text, max);
    throw BadInput("expected {}, but found \"{}\"", expectation(), text);
}

}  // namespace reelsmith
