#pragma once

#include "app/core/async/async_task.h"
#include "trainer/config/config.h"

namespace reelsmith {

class Session;

/// Notices that the open run's model or data is no longer where it was, and asks where it is now.
class RunLocator : public QObject {
    Q_OBJECT
public:
    RunLocator(Session* session, QWidget* parent);

    /// The paths that lead nowhere, each after the label of its setting.
    QStringList missing() const;
    bool isBusy() const { return verifying_.isBusy(); }

    /// Asks for each of them. The engine compares the content with the run's, and records the new paths.
    void locate();

Q_SIGNALS:
    void changed();

private:
    struct Lost {
        Setting setting;
        fs::path path;
    };

    void look();
    fs::path ask(const Lost& lost) const;

    Session* session_;
    QWidget* window_;
    std::vector<Lost> lost_;
    bool isIdle_ = false;
    AsyncTask looking_;
    AsyncTask verifying_;
};

}  // namespace reelsmith
