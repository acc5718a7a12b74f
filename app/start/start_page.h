#pragma once

#include <QWidget>

#include "app/session.h"

namespace reelsmith {

class StartPage : public QWidget {
    Q_OBJECT
public:
    explicit StartPage(Session* session, QWidget* parent = nullptr);
};

}  // namespace reelsmith
