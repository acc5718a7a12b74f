#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

inline constexpr size_t maxCaptionBytes = size_t{64} << 10U;
/// CLIP's 77 tokens less the start and end tokens: the shortest limit of any text encoder.
inline constexpr int clipCaptionTokens = 75;

/// Trimmed and in NFC, with uniform line ends and spaces. Throws BadInput beyond maxCaptionBytes.
std::string normalizeCaption(std::string_view text);

/// Words and punctuation marks, of which each takes at least one token.
int countWords(std::string_view caption);

/// The paths at which the caption of a file is looked for, in order.
std::array<std::string, 4> sidecarPaths(std::string_view file);
/// Likewise for a folder of frames.
std::vector<std::string> frameFolderSidecarPaths(const std::string& folder);

/// The caption in one of those, or nothing if there is no such file. Throws BadInput.
std::optional<std::string> readSidecar(const std::string& file);

/// Reads the caption files beside clips. It lists each folder once, which is far quicker than asking for
/// files that are not there. Safe to use from several threads. Throws BadInput.
class SidecarReader {
public:
    std::optional<std::string> ofFile(const std::string& file);
    static std::optional<std::string> ofFrameFolder(const std::string& folder);

private:
    using NameHashes = std::vector<size_t>;  // ascending

    std::shared_ptr<const NameHashes> textFilesIn(std::string_view folder);

    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<const NameHashes>, std::less<>> folders_;
};

}  // namespace reelsmith
