#pragma once

#include <map>

#include "trainer/config/problem.h"
#include "trainer/config/schema.h"

namespace reelsmith {

/// Another program's settings, flattened: "train_data.csv_path", or "train_data.0.root_dir" inside a list
/// of maps. A key whose value is null counts as absent.
struct ForeignConfig {
    struct Field {
        RawValue entry;
        int line = 0;
    };

    std::string source;  ///< names the file in messages
    std::map<std::string, Field, std::less<>> fields;
    /// For a command line: the name of the .py file that it runs, which is empty if there are only options.
    std::optional<std::string> program;

    /// Throws ConfigError.
    static ForeignConfig fromYaml(const std::string& text, const std::string& source);
    /// The options of the one Python program that a shell script starts, without their dashes. One that has
    /// no value is "true". Runs nothing. Throws BadInput.
    static ForeignConfig fromScript(const std::string& text, const std::string& source);
    /// Likewise, in place of any that are there. Throws ConfigError.
    void addArguments(const TextList& arguments);

    /// Whether `key` has a value, or keys below it.
    bool has(const std::string& key) const;
};

}  // namespace reelsmith
