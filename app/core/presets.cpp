#include "app/core/presets.h"

#include <QDir>
#include <QRegularExpression>

#include "trainer/base/errors.h"
#include "trainer/base/installation.h"
#include "trainer/recipes/catalog/catalog.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// Skips files that name no known recipe.
void addFolder(QList<Preset>& all, const QFileInfo& folder) {
    static const QRegularExpression recipeLine(R"(^recipe:\s*(\w+))", QRegularExpression::MultilineOption);
    for (const QFileInfo& info : QDir(folder.filePath()).entryInfoList({"*.yaml"}, QDir::Files)) {
        QFile file(info.filePath());
        if (!file.open(QIODevice::ReadOnly)) continue;
        const QString text = QString::fromUtf8(file.readAll());
        const auto comment = [&](int line) { return text.section('\n', line, line).mid(1).trimmed(); };
        Preset preset{toPath(info.filePath()), comment(0), comment(1), text.toStdString(),
                      folder.fileName() == "demo"};
        const std::string recipe = recipeLine.match(text).captured(1).toStdString();
        const auto schema = std::ranges::find(recipeCatalog(), recipe, &Schema::recipe);
        if (schema == recipeCatalog().end()) continue;
        preset.schema = &*schema;
        all.append(preset);
    }
}

}  // namespace

const QList<Preset>& presets() {
    static const QList<Preset> all = [] {
        QList<Preset> found;
        for (const QFileInfo& folder :
             QDir(pathToQt(sharedFolder("configs"))).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot))
            addFolder(found, folder);
        std::ranges::sort(found, {}, [](const Preset& preset) {
            return std::tuple(!preset.isDemo, preset.schema, preset.file.parent_path(), preset.file.stem());
        });
        return found;
    }();
    return all;
}

const Preset& defaultPreset(bool forPrompts) {
    const auto found = std::ranges::find_if(presets(), [&](const Preset& preset) {
        return !preset.isDemo && preset.schema->info.takesClips() != forPrompts;
    });
    if (found == presets().end())
        throw BadInput("there are no presets in {}", sharedFolder("configs").string());
    return *found;
}

}  // namespace reelsmith
