#include "trainer/dataset/pose/control_layout.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/scan/locate.h"

namespace reelsmith {
namespace {

struct ControlFolders {
    std::string_view pictures;
    std::array<std::string_view, controlNames.size()> controls;

    bool isByPicture() const { return pictures == "img"; }
};
constexpr std::array layouts{ControlFolders{"video", {"dwpose", "hamer", "smpl"}},
                             ControlFolders{"img", {"dwpose_json", "hamer_img", "smpl_img"}},
                             ControlFolders{"img", {"dwpose_img", "hamer_img", "smpl_img"}}};

bool isFolder(const std::string& path) {
    return FileStatus::of(path).value_or(FileStatus()).isFolder;
}

/// The layout that `path` lies in, and its root.
std::optional<std::pair<const ControlFolders*, std::string>> layoutOf(const std::string& path) {
    for (const ControlFolders& layout : layouts) {
        const size_t end = path.rfind(fmt::format("/{}/", layout.pictures));
        if (end != std::string::npos &&
            isFolder(fmt::format("{}/{}", path.substr(0, end), layout.controls[0])))
            return std::pair(&layout, path.substr(0, end));
    }
    return std::nullopt;
}

/// Finds the controls of clips in one layout on disk.
class ControlFinder {
public:
    ControlFinder(const ControlFolders& layout, std::string root, const ScanOptions& options,
                  const Track::ProbeFunction& probe)
        : layout_(layout), root_(std::move(root)), probe_(probe) {
        for (size_t i = 0; i < folders_.size(); ++i) {
            const std::string& own = i == 1 ? options.handsRoot : options.bodyRoot;
            folders_.at(i) = i > 0 && layout.isByPicture() && !own.empty()
                                 ? own
                                 : fmt::format("{}/{}", root_, layout.controls.at(i));
            if (isFolder(folders_.at(i))) continue;
            found_.warnings.push_back(
                {root_, fmt::format("there is no {}, so these clips train without the {} control",
                                    std::exchange(folders_.at(i), ""), controlNames.at(i))});
        }
    }

    FoundTracks find(const ListEntry& entry) && {
        if (!entry.album.empty()) {
            addAlbum(entry);
        } else if (Track pictures = Track::open(entry.path, probe_); layout_.isByPicture()) {
            for (const TrackFile& picture : pictures.files) addPicture(picture);
        } else {
            const int frames = pictures.frames();
            const Size size = pictures.mediaAt(0).size;
            found_.tracks = {std::move(pictures), controlsOf(entry.path, frames, size)};
        }
        return std::move(found_);
    }

private:
    using Controls = decltype(ClipTracks::controls);

    void addAlbum(const ListEntry& entry) {
        found_.tracks.isAlbum = true;
        LoosePaths loosePaths;
        for (const std::string& name : entry.album) {
            ListEntry picture{.path = name};
            try {
                if (!locate(picture, entry.path, loosePaths)) throw BadInput("{}", picture.error);
                const Track own = Track::open(picture.path, probe_);
                if (own.frames() != 1) throw BadInput("it is not one picture");
                addPicture(own.files[0]);
            } catch (const BadInput& error) {
                found_.skipped.push_back({picture.path, error.what()});
            }
        }
        if (found_.tracks.pictures.files.size() >= 2) return;
        const auto& left = found_.skipped;
        throw BadInput("it needs two usable pictures, one of them for the reference{}",
                       left.empty() ? ""
                                    : fmt::format("; {}: {}", fs::path(left[0].path).filename().string(),
                                                  left[0].reason));
    }

    void addPicture(const TrackFile& picture) {
        const Controls controls = controlsOf(picture.path, 1, picture.probe.media.size);
        found_.tracks.pictures.files.push_back(picture);
        for (size_t i = 0; i < controls.size(); ++i)
            std::ranges::copy(controls.at(i).files, std::back_inserter(found_.tracks.controls.at(i).files));
    }

    Controls controlsOf(const std::string& path, int frames, Size size) {
        Controls controls;
        for (size_t i = 0; i < controls.size(); ++i) {
            if (folders_.at(i).empty()) continue;
            const std::string file = fileFor(i, path);
            const Track& track = controls.at(i) = Track::open(file, probe_);
            if (track.frames() != frames) {
                throw BadInput("it has {}, but its {} control {} has {}", pluralize(frames, "frame"),
                               controlNames.at(i), file, track.frames());
            }
            const MediaInfo& own = track.mediaAt(0);
            if (own.mediaType == MediaType::Poses) continue;
            const double stretch = 1.0 * own.size.width * size.height / own.size.height / size.width;
            if (std::abs(std::log(stretch)) < 0.05) continue;
            found_.warnings.push_back(
                {file, fmt::format("it is {}×{}, and is stretched to the shape of its clip, {}×{}",
                                   own.size.width, own.size.height, size.width, size.height)});
        }
        return controls;
    }

    std::string fileFor(size_t control, const std::string& path) const {
        const std::string prefix = fmt::format("{}/{}/", root_, layout_.pictures);
        if (!path.starts_with(prefix)) throw BadInput("it is not in {}", prefix);
        const std::string own(isFolder(path) ? "" : extensionOf(path));
        const std::string stem = path.substr(prefix.size(), path.size() - prefix.size() - own.size());
        const bool byPicture = layout_.isByPicture();
        std::vector<std::string> endings =
            split(byPicture ? ".png .jpg .jpeg .webp" : ".mp4 .mov .mkv .webm .avi .gif ", ' ');
        endings.insert(endings.begin() + 1, own);
        if (control == 0)
            endings.insert(endings.begin(),
                           {byPicture ? ".json" : ".pkl", byPicture ? ".pkl" : ".json", ".pickle"});
        // RealisDance's own renders are named without the picture's spaces.
        for (const std::string& name : {stem, replaceAll(stem, " ", "")}) {
            for (const std::string& ending : endings) {
                std::string file = fmt::format("{}/{}{}", folders_.at(control), name, ending);
                if (FileStatus::of(file)) return file;
            }
        }
        throw BadInput("its {} control {}/{}{} is missing", controlNames.at(control), folders_.at(control),
                       stem, endings[0]);
    }

    const ControlFolders& layout_;
    std::string root_;
    const Track::ProbeFunction& probe_;
    std::array<std::string, controlNames.size()> folders_;  // empty for a control that is absent
    FoundTracks found_;
};

}  // namespace

bool holdsControls(const FolderNames& parent, const std::string& name) {
    const auto has = [&](std::string_view folder) {
        return std::ranges::binary_search(parent.folders, folder);
    };
    return std::ranges::any_of(layouts, [&](const ControlFolders& layout) {
        return has(layout.pictures) && has(layout.controls[0]) &&
               std::ranges::count(layout.controls, name) > 0;
    });
}

bool hasControls(const std::string& path) {
    return layoutOf(path + "/").has_value();
}

std::optional<FoundTracks> findTracks(const ListEntry& entry, const ScanOptions& options,
                                      const Track::ProbeFunction& probe) {
    if (const auto found = layoutOf(entry.path + "/" + (entry.album.empty() ? "" : entry.album.front())))
        return ControlFinder(*found->first, found->second, options, probe).find(entry);
    if (entry.album.empty()) return std::nullopt;
    throw BadInput("its pictures are not in an img folder that has a dwpose_json folder beside it");
}

}  // namespace reelsmith
