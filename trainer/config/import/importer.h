#pragma once

#include "trainer/config/import/config_converter.h"

namespace reelsmith {

/// Converts the configs of one other trainer.
struct Importer {
    std::string program;  ///< as its users know it
    std::string recipe;
    bool (*recognises)(const ForeignConfig&);
    void (*translate)(ConfigConverter&);
    /// Optional. Runs first, to include the files that the config names, or to give its keys another form.
    void (*prepare)(ForeignConfig&) = nullptr;
};

/// The list of sources that an imported config names as data.path.
struct SourceList {
    fs::path file;  ///< absolute; when it was chosen, it did not exist or had this text
    std::string text;

    /// Never replaces a file. Throws std::system_error.
    void write() const;
};

struct ImportedConfig {
    std::string program;
    std::string recipe;
    std::string yaml;
    std::vector<ImportNote> notes;  ///< one for every key of the file
    /// Paths that do not exist, and required settings that the file does not give.
    std::vector<Problem> unresolved;
    /// For the caller to write.
    std::optional<SourceList> sources;

    /// The notes under a heading for each kind, and then what is to be filled in.
    std::string report() const;
};

/// "Not supported", "Renamed" and so on.
std::string_view noteHeading(ImportNote::Kind kind);

/// Whether one of `importers` recognises `file`, which need not be readable, or it is a shell script or TOML.
bool isImportable(const std::vector<Importer>& importers, const fs::path& file);

/// Takes the first of `importers` that recognises `file`, which is standard input for "-". It is YAML, JSON,
/// TOML or a shell script. `arguments` are options on top of a script's, or with an empty `file` all that
/// there is. A list of sources is named after `output`, the new config, or else after `file` in the working
/// directory. Writes nothing. Throws BadInput.
ImportedConfig importConfig(const Catalog& catalog, const std::vector<Importer>& importers,
                            const fs::path& file, const TextList& arguments = {},
                            const fs::path& output = {});

}  // namespace reelsmith
