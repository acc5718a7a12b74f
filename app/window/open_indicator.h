#pragma once

#include <QTimer>
#include <QWidget>

#include "trainer/base/io/files.h"

class QLabel;

namespace reelsmith {

/// For the status bar: names the path that is being opened, once that takes long enough to notice.
class OpenIndicator : public QWidget {
    Q_OBJECT
public:
    explicit OpenIndicator(QWidget* parent = nullptr);

    /// An empty path hides it.
    void setPath(const fs::path& path);

Q_SIGNALS:
    void cancelRequested();

private:
    QLabel* label_;
    QTimer showTimer_;
};

}  // namespace reelsmith
