#include "trainer/base/json.h"

#include <algorithm>

namespace reelsmith {
namespace {

bool isSize(int64_t value) {
    return value >= 1 && value <= 1'000'000;
}

}  // namespace

std::string dumpJson(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

JsonFile::JsonFile(fs::path path) : path_(std::move(path)) {
    try {
        root_ = nlohmann::json::parse(readText(path_));
    } catch (const nlohmann::json::exception& error) {
        const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error..."
        throw BadInput("{} is not valid JSON: {}", path_.string(), message.substr(message.find(']') + 2));
    }
    if (!root_.is_object()) throw BadInput("{} does not hold a JSON object", path_.string());
}

int64_t JsonFile::size(const std::string& key, int64_t fallback) const {
    const int64_t value = get(key, fallback);
    if (!isSize(value)) reject(key, "must be from 1 to 1,000,000");
    return value;
}

std::vector<int64_t> JsonFile::sizes(const std::string& key, const std::vector<int64_t>& fallback) const {
    auto values = get(key, fallback);
    if (values.empty() || !std::ranges::all_of(values, isSize)) {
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
