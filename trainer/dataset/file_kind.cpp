#include "trainer/dataset/file_kind.h"

#include <unordered_map>

#include "trainer/base/text/strings.h"

namespace reelsmith {

std::string_view extensionOf(std::string_view path) {
    const size_t dot = path.find_last_of("./");
    return dot == std::string_view::npos || path[dot] != '.' ? std::string_view() : path.substr(dot);
}

std::string lowerExtensionOf(std::string_view path) {
    return asciiLower(std::string(extensionOf(path)));
}

FileKind fileKindOf(std::string_view path) {
    static const auto kinds = [] {
        std::unordered_map<std::string, FileKind> table;
        const auto add = [&](FileKind kind, std::string_view extensions) {
            for (const std::string& extension : split(extensions, ' ')) table["." + extension] = kind;
        };
        add(FileKind::Video,
            "3gp apng asf avi dv flv gif m2ts m2v m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv y4m");
        add(FileKind::Picture, "avif bmp heic heif hif jfif jpeg jpg jxl png ppm tif tiff webp");
        add(FileKind::Encoded, "safetensors");
        add(FileKind::Text, "caption csv json jsonl list lst md ndjson tsv txt yaml yml");
        return table;
    }();
    const auto found = kinds.find(lowerExtensionOf(path));
    return found == kinds.end() ? FileKind::Other : found->second;
}

}  // namespace reelsmith
