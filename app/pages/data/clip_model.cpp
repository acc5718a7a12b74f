#include "app/pages/data/clip_model.h"

#include <algorithm>

#include "app/pages/data/thumbnails.h"
#include "trainer/dataset/file_kind.h"
#include "widgets/common/qt_text.h"
#include "widgets/data/clip_grid.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

ClipModel::ClipModel(Thumbnails* thumbnails, QObject* parent)
    : QAbstractListModel(parent), thumbnails_(thumbnails) {
    connect(thumbnails, &Thumbnails::ready, this, [this](int clip) {
        if (const QModelIndex at = indexOf(clip); at.isValid())
            Q_EMIT dataChanged(at, at, {Qt::DecorationRole});
    });
}

void ClipModel::setDataset(std::shared_ptr<const OpenDataset> dataset) {
    setClips({});
    dataset_ = std::move(dataset);
    captionStore_ = dataset_->overview.captionStore;
}

void ClipModel::setCaptions(std::shared_ptr<const CaptionStore> captionStore) {
    captionStore_ = std::move(captionStore);
    if (!clips_.empty())
        Q_EMIT dataChanged(index(0), index(rowCount() - 1),
                           {ClipGrid::CaptionRole, ClipGrid::MissingCaptionRole});
}

void ClipModel::setClips(std::vector<int32_t> clips) {
    beginResetModel();
    clips_ = std::move(clips);
    thumbnails_->dropRequests();
    endResetModel();
}

QModelIndex ClipModel::indexOf(int clip) const {
    const auto found = std::ranges::lower_bound(clips_, clip);
    return found == clips_.end() || *found != clip ? QModelIndex()
                                                   : index(static_cast<int>(found - clips_.begin()));
}

int ClipModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(clips_.size());
}

QString ClipModel::badgeOf(int clip) const {
    const ScannedClip& scanned = captionStore_->clips().scanned(clip);
    const double fps = scanned.probe.media().fps;
    QString badge =
        fps > 0 ? tr("%1 s").arg(scanned.frames / fps, 0, 'f', 1) : tr("%1 frames").arg(scanned.frames);
    if (scanned.frames == 1) badge = tr("still");
    return scanned.repeats > 1 ? tr("%1 × %2").arg(badge).arg(scanned.repeats) : badge;
}

QVariant ClipModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const int clip = clips_.at(index.row());
    const std::string_view path = captionStore_->clips().scanned(clip).path;
    switch (role) {
        case Qt::DisplayRole: return toQt(fileNameOf(path));
        case Qt::DecorationRole: return thumbnails_->get(clip).pixmap;
        case Qt::ToolTipRole:
            return theme::plainToolTip(QStringList{dataset_->nameOf(path),
                                                   toQt(captionStore_->caption(clip)).left(1000),
                                                   thumbnails_->get(clip).errorString}
                                           .join('\n')
                                           .trimmed());
        case Qt::AccessibleDescriptionRole:
        case ClipGrid::CaptionRole: {
            if (dataset_->usesCaptions) return toQt(captionStore_->caption(clip));
            const Size size = captionStore_->clips().scanned(clip).probe.media().size;
            return QString("%1×%2").arg(size.width).arg(size.height);
        }
        case ClipGrid::MissingCaptionRole: return dataset_->usesCaptions && captionStore_->lacksCaption(clip);
        case ClipGrid::BadgeRole: return badgeOf(clip);
        case ClipGrid::PlaceholderRole:
            if (captionStore_->clips().clip(clip).encoded) return tr("Pre-encoded");
            return thumbnails_->get(clip).errorString.isEmpty() ? QString() : tr("Cannot be read");
        default: return {};
    }
}

}  // namespace reelsmith
