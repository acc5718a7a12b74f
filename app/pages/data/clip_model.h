#pragma once

#include <QAbstractListModel>

#include "app/pages/data/data_request.h"

namespace reelsmith {

class Thumbnails;

/// Some of a dataset's clips, with the roles of ClipGrid.
class ClipModel : public QAbstractListModel {
    Q_OBJECT
public:
    explicit ClipModel(Thumbnails* thumbnails, QObject* parent = nullptr);

    /// Clears the rows.
    void setDataset(std::shared_ptr<const OpenDataset> dataset);
    /// Updates the captions of the same clips.
    void setCaptions(std::shared_ptr<const CaptionStore> captionStore);
    /// Ascending.
    void setClips(std::vector<int32_t> clips);

    const std::vector<int32_t>& clips() const { return clips_; }
    QModelIndex indexOf(int clip) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;

private:
    QString badgeOf(int clip) const;

    Thumbnails* thumbnails_;
    std::shared_ptr<const OpenDataset> dataset_;
    std::shared_ptr<const CaptionStore> captionStore_;
    std::vector<int32_t> clips_;
};

}  // namespace reelsmith
