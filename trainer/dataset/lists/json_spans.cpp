#include "trainer/dataset/lists/json_spans.h"

#include "trainer/base/text/strings.h"

namespace reelsmith {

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

}  // namespace reelsmith
