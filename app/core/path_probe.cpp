#include "app/core/path_probe.h"

#include <algorithm>

#include "trainer/config/config.h"

namespace reelsmith {
namespace {

std::string wholePath(const std::string& path, const fs::path& base) {
    return path.empty() || hasScheme(path) ? path : absolutePathFrom(path, base / ".").string();
}

}  // namespace

PathProbe::Facts PathProbe::known(const std::string& path, const fs::path& base) const {
    const std::string whole = wholePath(path, base);
    if (const auto found = known_.find(whole); found != known_.end()) return found->second;
    if (!whole.starts_with('/')) return {whole, {}};
    const fs::path normal = fs::path(whole).lexically_normal();
    return {normal.has_filename() ? normal : normal.parent_path(), {}};
}

std::string PathProbe::watch(const std::string& path, const fs::path& base) {
    watched_.insert(wholePath(path, base));
    return known(path, base).resolved;
}

PathProbe::Knowledge PathProbe::look(const std::set<std::string>& paths) {
    Knowledge found;
    for (const std::string& path : paths) {
        const std::string resolved = resolvePath(path, "/");
        found[path] = {resolved, missingPathReason(resolved)};
    }
    return found;
}

void PathProbe::lookSoon() {
    if (watched_.empty()) return background_.cancel();  // what is known outlasts a moment of broken YAML
    const auto done = [this](Knowledge found) {
        const bool isNews = std::ranges::any_of(
            found, [this](const auto& entry) { return known(entry.first, "/") != entry.second; });
        for (auto& [path, facts] : found) {
            if (known_.contains(path) || known(path, "/") != facts) known_[path] = std::move(facts);
        }
        if (isNews) Q_EMIT learned();
    };
    background_.run([paths = watched_](const std::stop_token&) { return look(paths); }, done,
                    [](const QString&) {});
}

void PathProbe::lookNow() {
    background_.cancel();
    known_ = look(watched_);
}

}  // namespace reelsmith
