#pragma once

#include <QFutureWatcher>

#include "trainer/base/files.h"
#include "widgets/video/video_grid.h"

namespace reelsmith {

/// Decodes a folder of previews off the GUI thread. Only the latest request is answered.
class PreviewLoader : public QObject {
    Q_OBJECT
public:
    explicit PreviewLoader(QObject* parent = nullptr);

    void load(int64_t step, const fs::path& folder);
    void cancel() { watcher_.cancel(); }

Q_SIGNALS:
    void loaded(int64_t step, const QList<reelsmith::Video>& videos);

private:
    QFutureWatcher<QList<Video>> watcher_;
    int64_t step_ = 0;
};

}  // namespace reelsmith
