#include "app/core/path_probe.h"

#include <algorithm>

#include "trainer/config/config.h"

namespace reelsmith {
namespace {

std::string absolutePath(const std::string& path, const fs::path& base) {
    return path.empty() || hasScheme(path) ? path : absolutePathFrom(path, base / ".").string();
}

}  // namespace

PathProbe::Status PathProbe::status(const std::string& path, const fs::path& base) const {
    const std::string absolute = absolutePath(path, base);
    if (const auto found = cache_.find(absolute); found != cache_.end()) return found->second;
    if (!absolute.starts_with('/')) return {absolute, {}};
    const fs::path normal = fs::path(absolute).lexically_normal();
    return {normal.has_filename() ? normal : normal.parent_path(), {}};
}

std::string PathProbe::addPath(const std::string& path, const fs::path& base) {
    paths_.insert(absolutePath(path, base));
    return status(path, base).resolved;
}

PathProbe::Cache PathProbe::probe(const std::set<std::string>& paths) {
    Cache found;
    for (const std::string& path : paths) {
        const std::string resolved = resolvePath(path, "/");
        found[path] = {resolved, missingPathReason(resolved)};
    }
    return found;
}

void PathProbe::refresh() {
    if (paths_.empty()) return;  // the cache is kept while the YAML is briefly invalid
    // On a dead mount, each further probe would leave one more thread stuck.
    isOutdated_ = task_.isBusy() && paths_ == probing_;
    if (isOutdated_) return;
    probing_ = paths_;
    const auto done = [this](Cache found) {
        const bool hasChanged = std::ranges::any_of(
            found, [this](const auto& entry) { return status(entry.first, "/") != entry.second; });
        for (auto& [path, fresh] : found) {
            if (cache_.contains(path) || status(path, "/") != fresh) cache_[path] = std::move(fresh);
        }
        if (isOutdated_) refresh();
        if (hasChanged) Q_EMIT changed();
    };
    task_.run([paths = paths_](const std::stop_token&) { return probe(paths); }, done, [](const QString&) {});
}

void PathProbe::refreshNow() {
    task_.cancel();
    cache_ = probe(paths_);
}

}  // namespace reelsmith
