#pragma once

#include <optional>

#include "trainer/dataset/captions/captions.h"
#include "trainer/dataset/folders/loose_names.h"
#include "trainer/dataset/scan_options.h"

namespace reelsmith {

/// A caption in a file of its own.
struct Sidecar {
    std::string file;
    Caption caption;
};

/// In lower case, with its dot.
bool isSidecarExtension(std::string_view extension);
bool isJsonFileName(std::string_view path);

/// The caption in a text or JSON file. Nothing if there is no such file, or if it is JSON of something else.
/// Throws UndecodableFiles, or another BadInput.
std::optional<Caption> readSidecar(const std::string& file, const ScanOptions& options);

/// Finds and reads the caption files of clips. It lists each folder once, which is far quicker than asking
/// for files that are not there, and does not see later changes. Safe to use from several threads. Throws as
/// readSidecar() does, and BadInput if two files could be the one.
class SidecarReader {
public:
    explicit SidecarReader(ScanOptions options) : options_(std::move(options)) {}

    std::optional<Sidecar> ofFile(const std::string& file);
    std::optional<Sidecar> ofFrameFolder(const std::string& folder);

private:
    /// The files of a folder that could be captions.
    struct Listing {
        explicit Listing(const std::string& folder);

        std::vector<size_t> hashes;  ///< of their names, ascending
        LooseNames unclaimed;        ///< those that are not named exactly after a clip beside them
    };

    struct ClipName {
        std::string folder;
        std::string name;
        std::string stem;  ///< the name less its extension, if it is a file's
    };

    std::optional<Sidecar> search(const std::string& folder, const ClipName& clip);
    /// Whether a file whose name is only like the clip's can be meant for no other.
    bool isMeantFor(const std::string& file, const ClipName& clip);

    ScanOptions options_;
    FolderCache<Listing> listings_;
    LoosePaths clips_;
};

/// The folder of captions beside one that is called videos, images or clips. It need not exist.
std::optional<std::string> captionFolderBeside(const std::string& folder);

/// Where a new caption file goes, if no other clip has the same stem.
std::string usualSidecarPath(std::string_view file);

}  // namespace reelsmith
