#pragma once

#include <QScrollArea>
#include <QTimer>

#include "app/core/session.h"

namespace reelsmith {

class RecentCard;

/// The ways to begin: the demo, a preset, or recent work.
class StartPage : public QScrollArea {
    Q_OBJECT
public:
    explicit StartPage(Session* session, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QWidget* makeWelcome();
    QWidget* makePresets();
    void refresh();

    Session* session_;
    QList<RecentCard*> recent_;
    QTimer timer_;
    int refreshes_ = 0;
};

}  // namespace reelsmith
