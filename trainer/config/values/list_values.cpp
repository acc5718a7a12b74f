#include "trainer/config/values/list_values.h"

#include <algorithm>

#include "trainer/base/text/strings.h"

namespace reelsmith {

TextList splitListSetting(const Config& config, std::string_view key) {
    TextList words;
    for (const std::string& item : config.list(key))
        std::ranges::move(split(replaceAll(item, ", ", " "), ' '), std::back_inserter(words));
    std::erase(words, "");
    return words;
}

std::vector<double> parseNumberList(const Config& config, std::string_view key, double min, double max) {
    const Setting number{.type = SettingType::Real, .min = min, .max = max};
    std::vector<double> numbers;
    std::ranges::transform(splitListSetting(config, key), std::back_inserter(numbers),
                           [&](const std::string& word) {
                               return std::get<double>(config.blame(key, [&] { return number.parse(word); }));
                           });
    return numbers;
}

Value fileNamesIn(const Value& value) {
    return mapPaths(value, [](const std::string& path) { return fs::path(path).filename().string(); });
}

}  // namespace reelsmith
