#pragma once

#include <optional>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Says where this machine's folders are on another.
class PathMap {
public:
    /// `rule` is "LOCAL=REMOTE". Throws BadInput.
    void add(const std::string& rule);

    bool empty() const { return rules_.empty(); }

    /// By the rule that has the most whole components of `path`, which must be resolved. Nothing if none has.
    std::optional<fs::path> find(const fs::path& path) const;

private:
    struct Rule {
        fs::path local;
        fs::path remote;
    };
    std::vector<Rule> rules_;
};

}  // namespace reelsmith
