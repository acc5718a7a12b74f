#pragma once

#include <map>

#include "trainer/base/io/files.h"
#include "trainer/config/problem.h"
#include "trainer/config/schema.h"

namespace reelsmith {

/// Another program's settings, flattened: "train_data.csv_path", or "train_data.0.root_dir" inside a list
/// of maps. A key whose value is null counts as absent.
struct ForeignConfig {
    struct Field {
        RawValue entry;
        int line = 0;
        std::string file;  ///< empty unless it is from a file that the config names
    };

    std::string source;  ///< names the file in messages
    std::map<std::string, Field, std::less<>> fields;
    /// For a command line: the name of the .py file that it runs, which is empty if there are only options.
    std::optional<std::string> program;
    /// The files that were read, whose folders relative paths may start from.
    std::vector<fs::path> files;

    /// Throws ConfigError.
    static ForeignConfig fromYaml(const std::string& text, const std::string& source);
    /// Its keys have no lines. An array is read as the value of `arrayKey`.
    static ForeignConfig fromJson(const std::string& text, const std::string& source,
                                  const std::string& arrayKey = "items");
    static ForeignConfig fromToml(const std::string& text, const std::string& source);
    /// The options of the one Python program that a shell script starts, without their dashes. One that has
    /// no value is "true". Those of programs that fill its caches follow their name, as in
    /// "wan_cache_latents.vae". Runs nothing. Throws BadInput.
    static ForeignConfig fromScript(const std::string& text, const std::string& source);
    /// Likewise, in place of any that are there. Throws ConfigError.
    void addArguments(const TextList& arguments);

    /// Whether `key` has a value, or keys below it.
    bool has(const std::string& key) const;
    /// Empty unless `key` has one value.
    std::string text(const std::string& key) const;

    /// Other programs start relative paths from the folder that they are run in, which is usually above their
    /// config. A path that is found nowhere stays as it is.
    std::string findPath(const std::string& path) const;
    /// Likewise for a further config, which is also looked for beside this one, as they are often copied out
    /// of their tree together.
    std::optional<fs::path> findConfig(const std::string& path) const;
    /// Adds the keys of `other` after `prefix`, where they have no value yet.
    void include(const std::string& prefix, const ForeignConfig& other);
    /// Includes the TOML file at `path` below `key`, if it is found. Throws BadInput.
    void includeToml(const std::string& key, const std::string& path);
};

}  // namespace reelsmith
