#pragma once

#include <QWidget>

#include "app/session.h"

namespace reelsmith {

class LaunchPage : public QWidget {
    Q_OBJECT
public:
    explicit LaunchPage(Session* session, QWidget* parent = nullptr);
};

}  // namespace reelsmith
