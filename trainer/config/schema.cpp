#include "trainer/config/schema.h"

#include <algorithm>
#include <numeric>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

size_t editDistance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j < row.size(); ++j) {
            const size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

std::string lastPart(const std::string& key) {
    return key.substr(key.rfind('.') + 1);
}

}  // namespace

const Setting* Schema::find(std::string_view key) const {
    const auto found = std::ranges::find(settings, key, &Setting::key);
    return found == settings.end() ? nullptr : &*found;
}

bool Schema::hasSection(std::string_view name) const {
    return !name.empty() &&
           std::ranges::any_of(settings, [&](const Setting& s) { return s.section() == name; });
}

std::string Schema::nearest(const std::string& key) const {
    const std::string name = asciiLower(lastPart(key));
    TextList keys;
    TextList sameName;  // under the wrong section, or called by its label, as in "learning_rate"
    for (const Setting& setting : settings) {
        keys.push_back(setting.key);
        if (!setting.section().empty()) keys.push_back(setting.section());
        if (lastPart(setting.key) == name || replaceAll(asciiLower(setting.label), " ", "_") == name) {
            sameName.push_back(setting.key);
        }
    }
    if (sameName.empty()) return closestMatch(key, keys);
    return *std::ranges::min_element(sameName, {}, [&](const auto& k) { return editDistance(key, k); });
}

std::string closestMatch(const std::string& word, const TextList& candidates) {
    const std::string lower = asciiLower(word);
    const auto distance = [&](const std::string& candidate) { return editDistance(lower, candidate); };
    const auto best = std::ranges::min_element(candidates, {}, distance);
    if (best == candidates.end() || distance(*best) > std::max<size_t>(2, word.size() / 3)) return {};
    return *best;
}

}  // namespace reelsmith
