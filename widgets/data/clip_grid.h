#pragma once

#include <QListView>

namespace reelsmith {

/// Cards of a picture, a name and a caption, in columns that fill the width. It asks its model only about
/// the cards in view.
class ClipGrid : public QListView {
    Q_OBJECT
public:
    /// Beside the name (DisplayRole) and a QPixmap (DecorationRole).
    enum Role : uint16_t {
        CaptionRole = Qt::UserRole,
        LacksCaptionRole,
        BadgeRole,      ///< a few letters in the picture's corner
        NoPictureRole,  ///< a word in its place, if there will be none
    };
    /// No picture is drawn much wider, before the screen's scaling.
    static constexpr int pictureWidth = 176;

    explicit ClipGrid(QWidget* parent = nullptr);

    /// Width over height of the room for a picture.
    void setAspect(double aspect);

Q_SIGNALS:
    /// What was asked for may be out of view now. What is in view will be asked for again.
    void viewMoved();

protected:
    void resizeEvent(QResizeEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;
    void updateGeometries() override;
    // QListView would work out the place of every card concerned, in view or not.
    QRegion visualRegionForSelection(const QItemSelection& /*selection*/) const override {
        return viewport()->rect();
    }
    void dataChanged(const QModelIndex& first, const QModelIndex& last, const QList<int>& roles) override;

private:
    void fitColumns();

    double aspect_ = 1;
};

}  // namespace reelsmith
