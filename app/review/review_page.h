#pragma once

#include <QWidget>

#include "app/session.h"

namespace reelsmith {

class ReviewPage : public QWidget {
    Q_OBJECT
public:
    explicit ReviewPage(Session* session, QWidget* parent = nullptr);
};

}  // namespace reelsmith
