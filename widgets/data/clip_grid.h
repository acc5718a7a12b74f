#pragma once

#include <QListView>

namespace reelsmith {

/// A grid of cards, each with a thumbnail, a name and a caption. It queries its model only for visible cards.
class ClipGrid : public QListView {
    Q_OBJECT
public:
    /// In addition to the name (DisplayRole) and a QPixmap (DecorationRole).
    enum Role : uint16_t {
        CaptionRole = Qt::UserRole,
        MissingCaptionRole,
        BadgeRole,        ///< a short text in the thumbnail's corner
        PlaceholderRole,  ///< shown if there will be no thumbnail
    };
    /// About the widest that a thumbnail is drawn, in logical pixels.
    static constexpr int thumbnailWidth = 176;

    explicit ClipGrid(QWidget* parent = nullptr);

    /// The thumbnail area's width over its height.
    void setAspect(double aspect);

Q_SIGNALS:
    /// Earlier requests may be for cards that are out of view. The visible ones will be queried again.
    void viewMoved();

protected:
    void resizeEvent(QResizeEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;
    void updateGeometries() override;
    // QListView would compute the rectangle of every affected card, visible or not.
    QRegion visualRegionForSelection(const QItemSelection& /*selection*/) const override {
        return viewport()->rect();
    }
    void dataChanged(const QModelIndex& first, const QModelIndex& last, const QList<int>& roles) override;

private:
    void fitColumns();

    double aspect_ = 1;
};

}  // namespace reelsmith
