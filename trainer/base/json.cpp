#include "trainer/base/json.h"

#include <algorithm>

namespace reelsmith {
namespace {

bool isValidSize(int64_t value) {
    return value >= 1 && value <= 1'000'000;
}

}  // namespace

std::string dumpJson(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

nlohmann::json parseJson(std::string_view text) {
    constexpr int maxDepth = 100;
    int depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '\\') {
            ++i;
        } else if (text[i] == '"') {
            quoted = !quoted;
        } else if (!quoted && (text[i] == '[' || text[i] == '{')) {
            if (++depth > maxDepth) throw BadInput("it nests more than {} deep", maxDepth);
        } else if (!quoted && (text[i] == ']' || text[i] == '}')) {
            --depth;
        }
    }
    return nlohmann::json::parse(text);
}

JsonFile::JsonFile(fs::path path) : path_(std::move(path)) {
    const std::string text = readText(path_);
    try {
        root_ = parseJson(text);
    } catch (const nlohmann::json::exception& error) {
        const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error..."
        throw BadInput("{} is not valid JSON: {}", path_.string(), message.substr(message.find(']') + 2));
    } catch (const BadInput& error) {
        throw BadInput("cannot read {}: {}", path_.string(), error.what());
    }
    if (!root_.is_object()) throw BadInput("{} does not hold a JSON object", path_.string());
}

JsonFile::JsonFile(fs::path name, nlohmann::json root) : path_(std::move(name)), root_(std::move(root)) {
    if (!root_.is_object()) throw BadInput("{} does not hold a JSON object", path_.string());
}

int64_t JsonFile::size(const std::string& key, int64_t defaultValue) const {
    const int64_t value = get(key, defaultValue);
    if (!isValidSize(value)) reject(key, "must be from 1 to 1,000,000");
    return value;
}

std::vector<int64_t> JsonFile::sizes(const std::string& key, const std::vector<int64_t>& defaultValue) const {
    auto values = get(key, defaultValue);
    if (values.empty() || !std::ranges::all_of(values, isValidSize)) {
        reject(key, "must list numbers from 1 to 1,000,000");
    }
    return values;
}

void JsonFile::expect(const std::string& key, const nlohmann::json& supported) const {
    if (has(key) && root_.at(key) != supported) {
        reject(key, fmt::format("is {}, but only {} is supported", root_.at(key).dump(), supported.dump()));
    }
}

void JsonFile::expectFormat(int newest) const {
    if (get<int>("format") > newest) reject("format", "is from a newer Reelsmith; update to open it");
}

void JsonFile::reject(const std::string& key, std::string_view reason) const {
    throw BadInput("{}: \"{}\" {}", path_.string(), key, reason);
}

}  // namespace reelsmith
