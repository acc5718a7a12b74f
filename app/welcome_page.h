#pragma once

#include <QWidget>

namespace reelsmith {

/// The first screen: the ways to begin.
class WelcomePage : public QWidget {
    Q_OBJECT
public:
    struct Actions {
        QAction* demo;
        QAction* newConfig;
        QAction* openConfig;
        QAction* openRun;
    };
    explicit WelcomePage(const Actions& actions, QWidget* parent = nullptr);
};

}  // namespace reelsmith
