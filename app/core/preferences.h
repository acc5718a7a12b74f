#pragma once

#include <QVariant>

#include <vector>

#include "trainer/base/io/files.h"

class QSplitter;
class QWidget;

/// What the studio remembers between starts, in studio.ini among the user's settings.
namespace reelsmith::preferences {

QVariant value(const QString& key, const QVariant& fallback = {});
void setValue(const QString& key, const QVariant& value);

/// A splitter of `parts` that has the proportions `shares` until the user drags it, and then keeps theirs.
QSplitter* splitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& parts,
                    const QList<int>& shares);

enum class Recent : uint8_t { Runs, Configs };
/// Newest first.
std::vector<fs::path> recent(Recent kind);
void addRecent(Recent kind, const fs::path& path);
void removeRecent(Recent kind, const fs::path& path);

}  // namespace reelsmith::preferences
