#pragma once

#include <QFrame>

#include "app/core/navigator.h"
#include "app/core/preferences.h"

class QBoxLayout;
class QLabel;

namespace reelsmith {

class CommandLink;

/// The runs or the configs that were last opened, each with how it stands.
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
