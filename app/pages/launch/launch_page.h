#pragma once

#include <QWidget>

#include "app/core/session.h"

class QPushButton;

namespace reelsmith {

class CheckPanel;

/// What the draft will need, the devices for it, and the queue.
class LaunchPage : public QWidget {
    Q_OBJECT
public:
    explicit LaunchPage(Session* session, QWidget* parent = nullptr);

private:
    void display();
    /// The draft's config, or nothing after showing what is wrong with it.
    std::optional<Config> configToQueue();
    void queueToContinue();
    void askForSweep();

    Session* session_;
    CheckPanel* check_;
    QPushButton* start_;
    QPushButton* continue_;
    QPushButton* queue_;
    QPushButton* sweep_;
};

}  // namespace reelsmith
