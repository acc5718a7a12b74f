#pragma once

#include <nlohmann/json.hpp>

#include "trainer/base/errors.h"
#include "trainer/base/io/files.h"

namespace reelsmith {

using Json = nlohmann::ordered_json;

/// Never throws: bytes that are not UTF-8, as in some file names, are replaced.
std::string dumpJson(const Json& json, int indent = -1);

/// Throws BadInput for nesting so deep that copying or printing the result could overflow the stack, and
/// nlohmann::json::exception for text that is not JSON.
nlohmann::json parseJson(std::string_view text);

/// A file holding one JSON object. Every failure is a BadInput that names the file and the key.
class JsonFile {
public:
    explicit JsonFile(fs::path path);
    /// Wraps JSON that is already in memory. `name` is the file that error messages cite.
    JsonFile(fs::path name, nlohmann::json root);

    const fs::path& path() const { return path_; }
    const nlohmann::json& root() const { return root_; }

    /// A null counts as absent.
    bool has(const std::string& key) const { return root_.contains(key) && !root_.at(key).is_null(); }

    template <typename T>
    T get(const std::string& key) const {
        if (!has(key)) reject(key, "is missing");
        try {
            return root_.at(key).get<T>();
        } catch (const nlohmann::json::exception&) {
            reject(key, "has the wrong type");
        }
    }

    template <typename T>
    T get(const std::string& key, const T& defaultValue) const {
        return has(key) ? get<T>(key) : defaultValue;
    }

    /// A positive integer, such as a width or a number of layers.
    int64_t size(const std::string& key, int64_t defaultValue) const;
    std::vector<int64_t> sizes(const std::string& key, const std::vector<int64_t>& defaultValue) const;

    /// Refuses an option that would change the model in a way that is not implemented.
    void expect(const std::string& key, const nlohmann::json& supported) const;

    /// Refuses a file whose `format` is newer than this program knows.
    void expectFormat(int newest) const;

    [[noreturn]] void reject(const std::string& key, std::string_view reason) const;

private:
    fs::path path_;
    nlohmann::json root_;
};

}  // namespace reelsmith
