#pragma once

#include <algorithm>

#include "tests/support/testing.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/import/importers.h"

namespace reelsmith::testing {

/// A text, imported, and the result read back as a config.
struct Import {
    explicit Import(const std::string& text, const std::vector<Importer>& importers = recipeImporters())
        : result(importConfig(recipeCatalog(), importers, scratch.write("configs/theirs.yaml", text))),
          parsed(parseConfig(recipeCatalog(), result.yaml, "/ours.yaml")) {
        if (!parsed.config) throw ConfigError(parsed.problems);
    }

    std::string operator[](const std::string& key) const { return formatValue(parsed.config->value(key)); }

    /// The keys of one kind, with spaces between.
    std::string keys(ImportNote::Kind kind) const {
        std::string all;
        for (const ImportNote& note : result.notes) {
            if (note.kind == kind) all += (all.empty() ? "" : " ") + note.key;
        }
        return all;
    }

    Scratch scratch;
    ImportedConfig result;
    ParsedConfig parsed;
};

}  // namespace reelsmith::testing
