#pragma once

#include <QWidget>

#include "app/session.h"

namespace reelsmith {

class ComparePage : public QWidget {
    Q_OBJECT
public:
    explicit ComparePage(Session* session, QWidget* parent = nullptr);
};

}  // namespace reelsmith
