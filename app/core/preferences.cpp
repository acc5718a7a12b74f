#include "app/core/preferences.h"

#include <QSettings>
#include <QSplitter>
#include <QTimer>

#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith::preferences {
namespace {

constexpr int format = 1;
constexpr qsizetype maxRecent = 30;

QSettings openSettings() {
    return {pathToQt(configFolder() / "studio.ini"), QSettings::IniFormat};
}

QString keyOf(Recent kind) {
    return kind == Recent::Runs ? "recent/runs" : "recent/configs";
}

QStringList recentExcept(Recent kind, const fs::path& path) {
    QStringList paths = value(keyOf(kind)).toStringList();
    paths.removeAll(pathToQt(path));
    return paths;
}

}  // namespace

QVariant value(const QString& key, const QVariant& defaultValue) {
    return openSettings().value(key, defaultValue);
}

void setValue(const QString& key, const QVariant& value) {
    QSettings settings = openSettings();
    if (!settings.contains("format")) settings.setValue("format", format);
    settings.setValue(key, value);
}

QSplitter* splitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& widgets,
                    const QList<int>& proportions) {
    auto* result = new QSplitter(orientation);
    result->setObjectName(name);
    for (QWidget* part : widgets) result->addWidget(part);
    QList<int> sizes = proportions;
    for (int& size : sizes) size *= 1000;  // beyond any minimum size, so that only the proportions count
    result->setSizes(sizes);
    result->restoreState(value("splitters/" + name).toByteArray());
    result->setHandleWidth(theme::gap);
    result->setChildrenCollapsible(false);
    auto* saveTimer = new QTimer(result);
    saveTimer->setSingleShot(true);
    QObject::connect(result, &QSplitter::splitterMoved, saveTimer, [saveTimer] { saveTimer->start(300); });
    QObject::connect(saveTimer, &QTimer::timeout, result,
                     [=] { setValue("splitters/" + name, result->saveState()); });
    return result;
}

std::vector<fs::path> recent(Recent kind) {
    const QStringList texts = value(keyOf(kind)).toStringList();
    std::vector<fs::path> paths(texts.size());
    std::ranges::transform(texts, paths.begin(), toPath);
    return paths;
}

void addRecent(Recent kind, const fs::path& path) {
    setValue(keyOf(kind), (QStringList{pathToQt(path)} + recentExcept(kind, path)).mid(0, maxRecent));
}

void removeRecent(Recent kind, const fs::path& path) {
    setValue(keyOf(kind), recentExcept(kind, path));
}

}  // namespace reelsmith::preferences
