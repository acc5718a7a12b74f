#include "trainer/recipes/catalog/import/importers.h"

#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith {

const std::vector<Importer>& recipeImporters() {
    static const std::vector<Importer> importers{
#define IMPORTER(name) name::importer(),
#include "trainer/recipes/catalog/import/importers.def"
#undef IMPORTER
    };
    return importers;
}

ImportedConfig importConfig(const fs::path& file, const TextList& arguments, const fs::path& output) {
    return importConfig(recipeCatalog(), recipeImporters(), file, arguments, output);
}

}  // namespace reelsmith
