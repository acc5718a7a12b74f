#include "app/window/document.h"

#include <QRegularExpression>

#include "app/core/presets.h"
#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/import/importers.h"
#include "trainer/run/settings/saved_config.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// The name of the config that a run was started from: that of its folder, without the time stamp.
std::string configNameOf(const RunFolder& run) {
    const QString name = pathToQt(run.root().filename()).remove(QRegularExpression(R"(-\d{8}-\d{6}.*)"));
    return name.isEmpty() ? "run" : toPath(name).string();
}

bool isDataset(const fs::path& path) {
    const std::string extension = asciiLower(path.extension());
    const bool isYaml = extension == ".yaml" || extension == ".yml";
    return fs::is_directory(path) || extension == ".mdb" ||
           (!isYaml && fileKindOf(path.string()) != FileKind::Other);
}

/// A list of clips has the extension of ai-toolkit's JSON, or of a command line that was kept as a note.
bool mayBeForeignConfig(const fs::path& path) {
    const std::string extension = asciiLower(path.extension());
    return extension == ".json" || extension == ".txt";
}

}  // namespace

Document loadDocument(const fs::path& path) {
    const fs::path resolved = resolvePath((path / ".").string(), ".");
    if (!fs::exists(resolved))
        throw BadInput("{} {}", resolved.string(), withPathHint("does not exist", resolved));
    if (RunFolder(resolved).containsRun()) return loadRunDocument(resolved);
    if (isRunRecord(resolved)) return loadRunDocument(resolved.parent_path());
    const bool isData = isDataset(resolved);
    if ((!isData || mayBeForeignConfig(resolved)) && isImportable(recipeImporters(), resolved))
        return loadImportDocument(resolved);
    if (isData) return DatasetDocument{resolved};
    const bool isPreset = std::ranges::count(presets(), resolved, &Preset::file) > 0;
    return ConfigDocument{resolved, readText(resolved, maxConfigBytes), isPreset};
}

Document loadRunDocument(const fs::path& path) {
    const RunFolder run(path);
    run.expectRun();
    return RunDocument{
        run,
        {run.root() / (configNameOf(run) + ".yaml"), readSavedConfig(recipeCatalog(), run.root()), true}};
}

Document loadImportDocument(const fs::path& file) {
    const fs::path config = file.parent_path() / (file.stem().string() + "-imported.yaml");
    return ImportDocument{config, importConfig(file, {}, config)};
}

bool isRunRecord(const fs::path& file) {
    const RunFolder folder(fs::absolute(file).parent_path());
    return folder.containsRun() && file.filename() == folder.config().filename();
}

}  // namespace reelsmith
