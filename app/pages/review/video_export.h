#pragma once

#include <QList>
#include <QString>

#include "trainer/base/io/files.h"

/// Each of these writes an MP4 or a GIF atomically, by the extension of `target`. They are slow, and throw on
/// failure.
namespace reelsmith::video_export {

struct Part {
    fs::path file;
    QString label;
};

/// An MP4 is copied as it is.
void saveVideo(const fs::path& file, const fs::path& target);
/// Side by side under `title`, eight to a line. Small videos are enlarged so that their labels fit.
void saveRow(const QList<Part>& parts, const QString& title, const fs::path& target);
/// `divider` goes from 0 at the left edge to 1.
void saveWipe(const Part& left, const Part& right, double divider, const QString& title,
              const fs::path& target);

}  // namespace reelsmith::video_export
