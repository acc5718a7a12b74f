#pragma once

#include <QWidget>

#include "app/session.h"

namespace reelsmith {

class DataPage : public QWidget {
    Q_OBJECT
public:
    explicit DataPage(Session* session, QWidget* parent = nullptr);
};

}  // namespace reelsmith
