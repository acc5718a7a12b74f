#include "trainer/jobs/scripts/path_map.h"

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/config/config.h"

namespace reelsmith {
namespace {

/// The first "=" that an absolute path follows, so that a name such as "lr=0.1" can be on either side.
size_t findSeparator(const std::string& rule) {
    size_t equals = rule.find('=');
    while (equals != std::string::npos && !trimmed(rule.substr(equals + 1)).starts_with('/')) {
        equals = rule.find('=', equals + 1);
    }
    return equals;
}

}  // namespace

void PathMap::add(const std::string& rule) {
    const size_t equals = findSeparator(rule);
    const std::string local = trimmed(rule.substr(0, equals));
    if (equals == std::string::npos || !(local.starts_with('/') || local == "~" || local.starts_with("~/"))) {
        throw BadInput("expected /local/folder=/cluster/folder, both absolute, but found \"{}\"", rule);
    }
    const fs::path remote = fs::path(trimmed(rule.substr(equals + 1))).lexically_normal();
    // A config's paths have had their links resolved, so the rule's must be too.
    Rule added{resolvePath(local, "/"), remote.has_filename() ? remote : remote.parent_path()};
    std::erase_if(rules_, [&](const Rule& earlier) { return earlier.local == added.local; });
    rules_.push_back(std::move(added));
    std::ranges::sort(rules_, std::greater(), [](const Rule& each) { return each.local.native().size(); });
}

std::optional<fs::path> PathMap::find(const fs::path& path) const {
    for (const Rule& rule : rules_) {
        auto [unmatched, rest] = std::ranges::mismatch(rule.local, path);
        if (unmatched != rule.local.end()) continue;
        fs::path mapped = rule.remote;
        for (; rest != path.end(); ++rest) mapped /= *rest;
        return mapped;
    }
    return std::nullopt;
}

}  // namespace reelsmith
