#pragma once

#include <QWidget>

#include "app/pages/review/video_cache.h"

namespace reelsmith {

/// One way of looking at the watched run's previews.
class ReviewPane : public QWidget {
    Q_OBJECT
public:
    using Table = std::shared_ptr<const PreviewTable>;
    using QWidget::QWidget;

    virtual void setTable(const Table& table) = 0;
    /// What is in view, and the pixels that each video has there.
    virtual std::vector<PreviewSource> sources() const = 0;
    virtual QSize box() const = 0;
    /// A video for each of sources(), or none at all to let go of those before.
    virtual void display(const QList<Video>& videos) = 0;

    /// What the user has chosen. The step is one of the watched run, or negative.
    virtual PromptKey prompt() const = 0;
    virtual int64_t step() const = 0;

    virtual double zoom() const = 0;
    virtual void zoomBy(double factor) = 0;
    virtual void fit() = 0;

Q_SIGNALS:
    /// Any of the above may now give another answer.
    void changed();
};

}  // namespace reelsmith
