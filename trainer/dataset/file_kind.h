#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reelsmith {

enum class FileKind : uint8_t {
    Video,
    Picture,
    Encoded,
    Text,  ///< a list, a caption or a note
    Other,
};

/// By the extension, in any case.
FileKind fileKindOf(std::string_view path);

inline bool isMediaFileName(std::string_view path) {
    return fileKindOf(path) <= FileKind::Encoded;
}

/// With its dot, or empty.
std::string_view extensionOf(std::string_view path);
std::string lowerExtensionOf(std::string_view path);

inline std::string_view withoutExtension(std::string_view path) {
    return path.substr(0, path.size() - extensionOf(path).size());
}

// As fs::path's filename() and parent_path(), which would take much of a large scan's time.
inline std::string_view fileNameOf(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

inline std::string_view parentPathOf(std::string_view path) {
    return path.substr(0, path.rfind('/'));
}

}  // namespace reelsmith
