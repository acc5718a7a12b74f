#include "app/start/presets.h"

#include <QDir>

#include "trainer/base/errors.h"
#include "trainer/recipes/catalog/catalog.h"
#include "widgets/qt_text.h"

namespace reelsmith {
namespace {

void addFolder(QList<Preset>& all, const std::string& name) {
    QFileInfoList files =
        QDir(pathToQt(fs::path(REELSMITH_CONFIGS) / name)).entryInfoList({"*.yaml"}, QDir::Files);
    std::ranges::sort(files, {}, &QFileInfo::completeBaseName);
    for (const QFileInfo& info : std::as_const(files)) {
        QFile file(info.filePath());
        if (!file.open(QIODevice::ReadOnly)) continue;
        const auto comment = [&] { return QString::fromUtf8(file.readLine()).mid(1).trimmed(); };
        all.append({toPath(info.filePath()), comment(), comment(), name == "demo"});
    }
}

}  // namespace

const QList<Preset>& presets() {
    static const QList<Preset> all = [] {
        QList<Preset> found;
        addFolder(found, "demo");
        std::ranges::sort(found, {}, [](const Preset& demo) {
            const auto& catalog = recipeCatalog();
            return std::pair(std::ranges::find(catalog, demo.file.stem().string(), &Schema::recipe),
                             demo.file);
        });
        for (const Schema& schema : recipeCatalog()) addFolder(found, schema.recipe);
        return found;
    }();
    return all;
}

const Preset& usualPreset() {
    const auto found = std::ranges::find(presets(), false, &Preset::isDemo);
    if (found == presets().end()) throw BadInput("there are no presets in {}", REELSMITH_CONFIGS);
    return *found;
}

}  // namespace reelsmith
