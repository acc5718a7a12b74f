#pragma once

#include "app/core/navigator.h"
#include "app/core/run_monitor.h"
#include "widgets/video/preview_player.h"

namespace reelsmith {

/// The Watch page's player: one step's previews of the watched run.
class PreviewPanel : public PreviewPlayer {
    Q_OBJECT
public:
    explicit PreviewPanel(const RunMonitor* monitor, Navigator* navigator, QWidget* parent = nullptr);
};

}  // namespace reelsmith
