#pragma once

#include <map>

#include "trainer/base/io/files.h"
#include "trainer/config/problem.h"
#include "trainer/config/schema.h"

namespace reelsmith {

/// The `version` of the configs that this program writes, and the newest that it reads.
inline constexpr int configFormat = 1;

/// Every setting of one recipe with a checked value. Paths are absolute.
class Config {
public:
    struct Field {
        Value value;
        Origin origin;
        bool isExplicit = true;  ///< false if the user left it at its default
    };
    using Fields = std::map<std::string, Field, std::less<>>;

    /// `name` is the job's name: the stem of its config file.
    Config(const Schema& schema, std::string name, Fields fields)
        : schema_(&schema), name_(std::move(name)), fields_(std::move(fields)) {}

    const Schema& schema() const { return *schema_; }
    const RecipeInfo& info() const { return schema_->info; }
    const std::string& name() const { return name_; }

    /// Whether the recipe has this setting. Facts about the recipe itself are in info().
    bool has(std::string_view key) const { return schema_->find(key) != nullptr; }
    /// For a setting that only some recipes have. `T` is one of the types of Value.
    template <typename T>
    T valueOr(std::string_view key, const std::type_identity_t<T>& ifAbsent = {}) const {
        return has(key) ? std::get<T>(value(key)) : ifAbsent;
    }

    const Value& value(std::string_view key) const { return field(key).value; }
    bool flag(std::string_view key) const { return std::get<bool>(value(key)); }
    int64_t integer(std::string_view key) const { return std::get<int64_t>(value(key)); }
    double real(std::string_view key) const { return std::get<double>(value(key)); }
    Span span(std::string_view key) const { return std::get<Span>(value(key)); }
    const std::string& text(std::string_view key) const { return std::get<std::string>(value(key)); }
    const TextList& list(std::string_view key) const { return std::get<TextList>(value(key)); }

    bool isExplicit(std::string_view key) const { return field(key).isExplicit; }
    /// Whether it equals the recipe's default, be it written or not.
    bool hasDefaultValue(std::string_view key) const;

    /// A copy with one value replaced, unchecked.
    Config with(const std::string& key, Value value) const;

    /// Every setting, so that the file means the same from any folder and after a default changes.
    std::string toYaml() const;

    /// One problem for each input path that does not exist.
    std::vector<Problem> missingPaths() const;
    /// Throws ConfigError with those, if there are any.
    void checkPathsExist() const;

    Problem problem(std::string_view key, std::string message) const;
    [[noreturn]] void reject(std::string_view key, std::string message) const;

    /// Runs `work`, and rethrows its BadInput as a ConfigError of the setting `key`.
    template <typename Work>
    auto blame(std::string_view key, const Work& work) const {
        try {
            return work();
        } catch (const ConfigError&) {
            throw;
        } catch (const BadInput& error) {
            reject(key, error.what());
        } catch (const fs::filesystem_error& error) {
            reject(key, fmt::format("{}: {}", error.path1().string(), error.code().message()));
        }
    }

private:
    const Field& field(std::string_view key) const;

    const Schema* schema_;
    std::string name_;
    Fields fields_;
};

/// True for "demo://name" and the like, which are not resolved against a folder.
bool hasScheme(std::string_view path);

/// `path` made absolute against `base`, with a leading "~/" expanded. Does not touch the disk.
fs::path absolutePathFrom(const std::string& path, const fs::path& base);

/// Likewise, with links followed. An empty path, or one with a scheme, stays as it is.
std::string resolvePath(const std::string& path, const fs::path& base);

/// Why a resolved path does not exist. Empty if it does, or if it has a scheme.
std::string missingPathReason(const std::string& path);
/// The same, but only for a path that cannot have been meant, such as a Windows path.
std::string miswrittenPathReason(const std::string& path);

/// The paths in the value of a setting that has one or a list of them.
TextList pathsIn(const Value& value);
/// Such a value, with each path replaced by what `change` makes of it.
Value mapPaths(Value value, const std::function<std::string(const std::string&)>& change);

/// A value as one line of YAML.
std::string formatValue(const Value& value);

}  // namespace reelsmith
