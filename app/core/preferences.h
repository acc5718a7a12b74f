#pragma once

#include <QVariant>

#include <vector>

#include "trainer/base/io/files.h"

class QSplitter;
class QWidget;

/// The studio's persistent settings, in studio.ini in the user's config folder.
namespace reelsmith::preferences {

QVariant value(const QString& key, const QVariant& defaultValue = {});
void setValue(const QString& key, const QVariant& value);

/// A splitter of `widgets`, initially in the ratio of `proportions`. Its state is saved under `name`.
QSplitter* splitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& widgets,
                    const QList<int>& proportions);

enum class Recent : uint8_t { Runs, Configs };
/// Newest first.
std::vector<fs::path> recent(Recent kind);
void addRecent(Recent kind, const fs::path& path);
void removeRecent(Recent kind, const fs::path& path);

}  // namespace reelsmith::preferences
