#pragma once

#include "trainer/config/import/importer.h"

namespace reelsmith {

// Each is defined in its recipe's spec folder.
#define IMPORTER(name)   \
    namespace name {     \
    Importer importer(); \
    }
#include "trainer/recipes/catalog/import/importers.def"
#undef IMPORTER

const std::vector<Importer>& recipeImporters();

/// With the importers of all recipes.
ImportedConfig importConfig(const fs::path& file, const TextList& arguments = {},
                            const fs::path& output = {});

}  // namespace reelsmith
