#include "trainer/dataset/lists/json_spans.h"

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {

std::string_view jsonBody(std::string_view text) {
    const auto isWrapping = [](std::string_view line) {
        return line.starts_with("```") || line.starts_with("//");
    };
    for (text = trimmedView(text); isWrapping(text);)
        text = trimmedView(text.substr(std::min(text.find_first_of("\r\n"), text.size())));
    for (size_t last = 0; isWrapping(trimmedView(text.substr(last = text.find_last_of("\r\n") + 1)));)
        text = trimmedView(text.substr(0, last));
    return text;
}

std::vector<std::string_view> jsonParts(std::string_view json) {
    std::vector<std::string_view> parts;
    size_t start = json.find_first_of("[{");
    if (start == std::string_view::npos) return parts;
    int depth = 1;
    bool inText = false;
    for (size_t at = ++start; at < json.size() && depth > 0; ++at) {
        const char mark = json[at];
        if (mark == '\\') ++at;
        if (mark == '"') inText = !inText;
        if (inText) continue;
        if (mark == '[' || mark == '{') ++depth;
        if (mark == ']' || mark == '}') --depth;
        if (depth == 0 || (depth == 1 && (mark == ',' || mark == ':'))) {
            if (const auto part = trimmedView(json.substr(start, at - start)); !part.empty())
                parts.push_back(part);
            start = at + 1;
        }
    }
    return parts;
}

std::vector<std::string> jsonKeys(std::string_view object) {
    const std::vector<std::string_view> parts = jsonParts(object);
    std::vector<std::string> keys(parts.size() / 2);
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = parseJson(parts[2 * i]).get<std::string>();
    return keys;
}

}  // namespace reelsmith
