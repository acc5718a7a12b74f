#pragma once

#include <map>
#include <set>

#include "app/core/async/async_task.h"
#include "trainer/base/io/files.h"

namespace reelsmith {

/// Answers for the paths of a config from memory, and asks the disk in the background.
class PathProbe : public QObject {
    Q_OBJECT
public:
    struct Facts {
        std::string resolved;
        std::string errorString;  ///< why nothing is there
        bool operator==(const Facts&) const = default;
    };

    using QObject::QObject;

    /// A path that has not been looked at is taken to exist, and to pass through no link.
    Facts known(const std::string& path, const fs::path& base) const;

    /// Forgets which paths to look at, but not what is known.
    void startOver() { watched_.clear(); }
    /// Adds one to look at, and returns where it is known to lead.
    std::string watch(const std::string& path, const fs::path& base);
    void lookSoon();
    void lookNow();

Q_SIGNALS:
    /// known() has another answer for a watched path.
    void learned();

private:
    using Knowledge = std::map<std::string, Facts>;

    static Knowledge look(const std::set<std::string>& paths);

    std::set<std::string> watched_;  ///< absolute, with links not followed; likewise the keys of `known_`
    Knowledge known_;
    AsyncTask background_;
};

}  // namespace reelsmith
