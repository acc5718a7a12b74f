#pragma once

#include <QWidget>

#include "app/session.h"

namespace reelsmith {

class ShipPage : public QWidget {
    Q_OBJECT
public:
    explicit ShipPage(Session* session, QWidget* parent = nullptr);
};

}  // namespace reelsmith
