#pragma once

#include "trainer/config/import/config_converter.h"

namespace reelsmith {

/// Converts the configs of one other trainer.
struct Importer {
    std::string program;  ///< as its users know it
    std::string recipe;
    bool (*recognises)(const ForeignConfig&);
    void (*translate)(ConfigConverter&);
};

struct ImportedConfig {
    std::string program;
    std::string recipe;
    std::string yaml;
    std::vector<ImportNote> notes;  ///< one for every key of the file
    /// Paths that do not exist, and required settings that the file does not give.
    std::vector<Problem> unresolved;

    /// The notes under a heading for each kind, and then what is to be filled in.
    std::string report() const;
};

/// "Not supported", "Renamed" and so on.
std::string_view noteHeading(ImportNote::Kind kind);

/// Whether one of `importers` recognises `file`, which need not be readable, or it is a shell script.
bool isImportable(const std::vector<Importer>& importers, const fs::path& file);

/// Takes the first of `importers` that recognises `file`, which is standard input for "-". It is YAML or a
/// shell script. `arguments` are options on top of a script's, or with an empty `file` all that there is.
/// Throws BadInput.
ImportedConfig importConfig(const Catalog& catalog, const std::vector<Importer>& importers,
                            const fs::path& file, const TextList& arguments = {});

}  // namespace reelsmith
