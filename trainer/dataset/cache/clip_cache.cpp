#include "trainer/dataset/cache/clip_cache.h"

#include <fcntl.h>
#include <xxhash.h>

#include "trainer/base/errors.h"
#include "trainer/base/io/local_file.h"
#include "trainer/media/prepared/frame_groups.h"

namespace reelsmith {
namespace {

/// Which frames of a video are in which group of which entry.
class GroupLayout {
public:
    explicit GroupLayout(const ClipCache::Video& video)
        : frames_(video.info.frames), stride_(video.stride <= maxStride ? video.stride : 1) {}

    struct Place {
        int entry;
        int group;
        int position;
    };
    Place placeOf(int frame) const {
        const int inEntry = frame % entryFrames();
        const int inRound = inEntry % roundFrames();
        return {frame / entryFrames(), inEntry / roundFrames() * stride_ + inRound % stride_,
                inRound / stride_};
    }

    /// Empty for the groups beyond the entry's last.
    std::vector<int> framesOf(int entry, int group) const {
        const int round = entry * entryFrames() + group / stride_ * roundFrames();
        const int end = std::min({round + roundFrames(), (entry + 1) * entryFrames(), frames_});
        std::vector<int> frames;
        for (int frame = round + group % stride_; frame < end; frame += stride_) frames.push_back(frame);
        return frames;
    }

    int stride() const { return stride_; }

private:
    static constexpr int groupFrames = 16;
    static constexpr int maxStride = 8;  // a round's frames are all in memory while it is prepared

    /// A round is the `stride_` groups whose frames interleave.
    int roundFrames() const { return groupFrames * stride_; }
    int entryFrames() const { return ((ClipCache::minEntryFrames - 1) / roundFrames() + 1) * roundFrames(); }

    int frames_;
    int stride_;
};

/// An entry is one of these for each group, and then the groups.
struct GroupRecord {
    int64_t offset = 0;
    int64_t size = 0;
    uint64_t checksum = 0;
};

uint64_t groupChecksum(const std::string& key, int number, std::string_view bytes) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(),
                                XXH3_64bits_withSeed(key.data(), key.size(), number));
}

std::string packEntry(const std::string& key, const std::vector<std::string>& groups) {
    std::string entry;
    auto offset = static_cast<int64_t>(groups.size() * sizeof(GroupRecord));
    for (int number = 0; const std::string& group : groups) {
        const GroupRecord record{offset, std::ssize(group), groupChecksum(key, number++, group)};
        entry.append(reinterpret_cast<const char*>(&record), sizeof record);
        offset += record.size;
    }
    for (const std::string& group : groups) entry += group;
    return entry;
}

}  // namespace

ClipCache::ClipCache(const fs::path& parent, int64_t limitBytes, int writers, Log& log)
    : folder_({.folder = parent / "clips-1",  // the number is the format's
               .extension = ".groups",
               .limitBytes = limitBytes,
               .writers = writers,
               .contents = "clips",
               .consequence = "re-encoded, which is slower than no cache,"},
              log) {}

double ClipCache::measureFrame(const Video& video, int frame) {
    const GroupLayout layout(video);
    const GroupLayout::Place place = layout.placeOf(frame);
    const std::array group{layout.framesOf(place.entry, place.group)};
    return static_cast<double>(
               encodeFrameGroups(video.file, video.info, group, video.size, nullptr)[0].size()) /
           static_cast<double>(group[0].size());
}

Frames ClipCache::read(const Video& video, std::span<const int> indices, const Framing& framing,
                       Nvdec* nvdec) {
    const GroupLayout layout(video);
    std::map<int, std::map<int, std::vector<FrameGroupReader::Pick>>> picks;  // by entry and group
    for (int slot = 0; const int index : indices) {
        if (index < 0 || index >= video.info.frames) throw std::out_of_range("the video has no such frame");
        const auto [entry, group, position] = layout.placeOf(index);
        picks[entry][group].push_back({position, slot++});
    }

    FrameGroupReader reader(static_cast<int>(indices.size()), framing);
    for (const auto& [entry, wanted] : picks) {
        const std::string key = digest(fmt::format("{} {} {} {}x{} {} {}", frameGroupVersion(),
                                                   video.fingerprint, video.info.frames, video.size.width,
                                                   video.size.height, layout.stride(), entry));
        Groups groups;
        for (const auto& group : wanted) groups[group.first];
        if (!load(key, groups) && !prepareEntry(video, entry, key, groups, nvdec)) {
            std::vector<std::vector<int>> frames;
            for (const auto& group : groups) frames.push_back(layout.framesOf(entry, group.first));
            std::vector<std::string> made =
                encodeFrameGroups(video.file, video.info, frames, video.size, nvdec);
            for (auto next = made.begin(); auto& group : groups) group.second = std::move(*next++);
        }
        for (const auto& [number, bytes] : groups) reader.read(bytes, wanted.at(number));
    }
    return reader.take();
}

bool ClipCache::load(const std::string& key, Groups& groups) const try {
    if (!folder_.has(key)) return false;
    const LocalFile file(folder_.fileFor(key));
    for (auto& [number, bytes] : groups) {
        GroupRecord record;
        file.readAt(number * int64_t{sizeof record}, {reinterpret_cast<char*>(&record), sizeof record});
        if (record.offset <= 0 || record.size <= 0 || record.size > file.size() - record.offset) return false;
        bytes = file.bytes(record.offset, record.size);
        if (groupChecksum(key, number, bytes) != record.checksum) return false;
    }
    return true;
} catch (const BadInput&) {
    return false;
}

bool ClipCache::prepareEntry(const Video& video, int entry, const std::string& key, Groups& groups,
                             Nvdec* nvdec) {
    if (folder_.isFull()) return false;
    const GroupLayout layout(video);
    std::vector<std::vector<int>> frames;
    for (int group = 0; !layout.framesOf(entry, group).empty(); ++group)
        frames.push_back(layout.framesOf(entry, group));
    std::vector<std::string> made;
    try {
        made = encodeFrameGroups(video.file, video.info, frames, video.size, nvdec);
    } catch (const BadInput&) {
        return false;  // the damage may lie outside the groups that are wanted
    }
    const std::string bytes = packEntry(key, made);
    folder_.put(key, std::ssize(bytes),
                [&](const fs::path& file) { File(file, O_WRONLY | O_CREAT | O_EXCL).write(bytes); });
    for (auto& [number, group] : groups) group = std::move(made.at(number));
    return true;
}

}  // namespace reelsmith
