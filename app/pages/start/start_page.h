#pragma once

#include <QScrollArea>
#include <QTimer>

#include "app/core/launch/launcher.h"
#include "app/core/machine.h"
#include "app/core/navigator.h"

namespace reelsmith {

class RecentCard;

/// The ways to begin: the demo, a preset, or recent work.
class StartPage : public QScrollArea {
    Q_OBJECT
public:
    explicit StartPage(Machine* machine, Launcher* launcher, Navigator* navigator, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QWidget* makeWelcome();
    QWidget* makePresets();
    void refresh();

    Machine* machine_;
    Launcher* launcher_;
    Navigator* navigator_;
    QList<RecentCard*> recent_;
    QTimer timer_;
    int refreshes_ = 0;
};

}  // namespace reelsmith
