#pragma once

#include <map>

#include "trainer/config/problem.h"
#include "trainer/config/schema.h"

namespace reelsmith {

/// Another program's settings, flattened: "train_data.csv_path", or "train_data.0.root_dir" inside a list
/// of maps. A key whose value is null counts as absent.
struct ForeignConfig {
    struct Field {
        Entry entry;
        int line = 0;
    };

    std::string source;  ///< names the file in messages
    std::map<std::string, Field, std::less<>> fields;

    /// Throws ConfigError.
    static ForeignConfig fromYaml(const std::string& text, const std::string& source);

    /// Whether `key` has a value, or keys below it.
    bool has(const std::string& key) const;
};

}  // namespace reelsmith
