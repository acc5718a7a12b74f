#pragma once

// Reads what the user opens. Every function here accesses the disk, so none is for the GUI thread.

#include <variant>

#include "trainer/config/import/importer.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

struct ConfigDocument {
    fs::path file;
    std::string text;
    bool isUntitled = false;  ///< `file` only names it and anchors its relative paths
};

struct RunDocument {
    RunFolder folder;
    ConfigDocument config;
};

struct DatasetDocument {
    fs::path path;
};

/// Another program's config.
struct ImportDocument {
    fs::path file;  ///< names the new config, which is not saved yet
    ImportedConfig imported;
};

using Document = std::variant<ConfigDocument, RunDocument, DatasetDocument, ImportDocument>;

/// Detects which kind `path` is. Throws BadInput, as do the next two.
Document loadDocument(const fs::path& path);
Document loadRunDocument(const fs::path& path);
Document loadImportDocument(const fs::path& file);

/// Whether `file` is the config.yaml of a run, which only that run's engine may write.
bool isRunRecord(const fs::path& file);

}  // namespace reelsmith
