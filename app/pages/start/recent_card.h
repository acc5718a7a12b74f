#pragma once

#include <QFrame>

#include "app/core/navigator.h"
#include "app/core/preferences.h"

class QBoxLayout;
class QLabel;

namespace reelsmith {

class CommandLink;

/// The recently opened runs or configs, each with its status.
class RecentCard : public QFrame {
    Q_OBJECT
public:
    RecentCard(preferences::Recent kind, Navigator* navigator, QWidget* parent = nullptr);

    void refresh();

private:
    void rebuild(const std::vector<fs::path>& paths);

    preferences::Recent kind_;
    Navigator* navigator_;
    QBoxLayout* list_;
    QLabel* none_;
    std::vector<fs::path> paths_;
    QList<CommandLink*> rows_;
};

}  // namespace reelsmith
