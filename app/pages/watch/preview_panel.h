#pragma once

#include "app/core/session.h"
#include "widgets/video/preview_player.h"

namespace reelsmith {

/// The Watch page's player: one step's previews of the watched run.
class PreviewPanel : public PreviewPlayer {
    Q_OBJECT
public:
    explicit PreviewPanel(Session* session, QWidget* parent = nullptr);
};

}  // namespace reelsmith
