#pragma once

#include <map>
#include <set>

#include "app/core/async/async_task.h"
#include "trainer/base/io/files.h"

namespace reelsmith {

/// Caches where a config's paths resolve to and whether they exist, so that parsing needs no disk access.
class PathProbe : public QObject {
    Q_OBJECT
public:
    struct Status {
        std::string resolved;
        std::string errorString;  ///< why the path does not exist
        bool operator==(const Status&) const = default;
    };

    using QObject::QObject;

    /// From the cache. A path that has not been probed is assumed to exist, and to contain no symlink.
    Status status(const std::string& path, const fs::path& base) const;

    /// Adds a path to probe, and returns its cached resolution.
    std::string addPath(const std::string& path, const fs::path& base);
    /// Keeps the cache.
    void clearPaths() { paths_.clear(); }
    void clearCache() { cache_.clear(); }
    /// Probes the paths on a worker thread.
    void refresh();
    /// Probes them on this thread.
    void refreshNow();

Q_SIGNALS:
    /// After refresh(), if the status() of a path differs.
    void changed();

private:
    using Cache = std::map<std::string, Status>;

    static Cache probe(const std::set<std::string>& paths);

    std::set<std::string> paths_;  ///< absolute, with symlinks unresolved, like the keys of `cache_`
    Cache cache_;
    std::set<std::string> probing_;  ///< those of the latest probe
    bool isOutdated_ = false;        ///< refresh() was called while that ran
    AsyncTask task_;
};

}  // namespace reelsmith
