#pragma once

#include <QWidget>

#include "app/pages/review/video_cache.h"

namespace reelsmith {

/// A view of the watched run's previews.
class ReviewPane : public QWidget {
    Q_OBJECT
public:
    using Table = std::shared_ptr<const PreviewTable>;
    using QWidget::QWidget;

    virtual void setTable(const Table& table) = 0;
    /// The visible previews, and the size in pixels of each.
    virtual std::vector<PreviewSource> sources() const = 0;
    virtual QSize box() const = 0;
    /// A video for each of sources(), or an empty list to release them.
    virtual void display(const QList<Video>& videos) = 0;

    /// The selection. The step is one of the watched run, or negative.
    virtual PromptKey prompt() const = 0;
    virtual int64_t step() const = 0;

    virtual double zoom() const = 0;
    virtual void zoomBy(double factor) = 0;
    virtual void fit() = 0;

Q_SIGNALS:
    /// Any of the above may have changed.
    void changed();
};

}  // namespace reelsmith
