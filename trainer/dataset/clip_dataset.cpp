#include "trainer/dataset/clip_dataset.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/clip_reader.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/companions.h"
#include "trainer/dataset/scan/prober.h"
#include "trainer/dataset/undecodable.h"
#include "trainer/media/decode/hidden_damage.h"
#include "trainer/media/decode/video_reader.h"

namespace reelsmith {
namespace {

constexpr size_t maxIssuesLogged = 20;

/// In seconds from the clip's first frame.
std::vector<double> timesOf(const ScannedClip& clip) {
    const VideoInfo info = unpackVideoInfo(clip.probe.media(), clip.probe.details());
    std::vector<double> times;
    for (const int64_t time : std::span(info.timestamps).subspan(clip.firstFrame, clip.frames))
        times.push_back(static_cast<double>(time - info.timestamps[clip.firstFrame]) * info.timeBase);
    return times;
}

ClipDuration durationOf(const ScannedClip& clip, const FrameSampling& frameSampling) {
    const MediaInfo media = clip.probe.media();
    if (frameSampling.fps == 0 || media.fps == 0) return {clip.frames};
    return {clip.frames, clip.frames == media.frames ? (clip.frames - 1) / media.fps : timesOf(clip).back()};
}

bool isTooSmall(Size picture, const ClipRequirements& requirements) {
    return picture.width < requirements.minWidth || picture.height < requirements.minHeight;
}

std::string tooShortReason(ClipDuration duration, const FrameSampling& frameSampling, int length,
                           std::string_view lengthName) {
    const std::string reason =
        fmt::format("it has {}, and {} is {}", pluralize(duration.frames, "frame"), lengthName, length);
    if (frameSampling.shortClips > ShortClipPolicy::Skip) return reason + "; see data.short_clips";
    return frameSampling.usesFps(duration)
               ? fmt::format("{} at {} fps, but it lasts {:.2f} s", reason, frameSampling.fps,
                             duration.seconds)
               : fmt::format("{} at a stride of {}", reason, frameSampling.stride);
}

void logIssues(const std::vector<ScanIssue>& issues, std::string_view lead, Log& log) {
    for (const auto& [path, reason] : std::span(issues).first(std::min(issues.size(), maxIssuesLogged)))
        log.warn(fmt::format("{}{}: {}", lead, path, reason));
    if (issues.size() > maxIssuesLogged)
        log.warn(fmt::format("{}{} more, which `reelsmith scan` lists", lead,
                             formatCount(static_cast<int64_t>(issues.size() - maxIssuesLogged))));
}

/// The files that a clip is read from, if they have the content that was scanned.
std::vector<fs::path> unchangedFiles(const ScannedClip& clip) {
    const std::string path(clip.path);
    const MediaInfo media = clip.probe.media();
    std::optional<FileStatus> status = FileStatus::of(path);
    if (!status) throw BadInput("{}", std::generic_category().message(errno));
    std::vector<fs::path> files{path};
    if (media.mediaType == MediaType::FrameFolder) {
        FrameFiles frames(path, frameNames(FolderNames(path)));
        files = std::move(frames.paths);
        status = frames.status;
    }
    if (status->stamp != clip.probe.stamp() && fingerprintFiles(files) != media.fingerprint)
        throw BadInput("it has changed since the run began");
    return files;
}

template <typename Work>
auto rethrowAsBroken(const ScannedClip& clip, const Work& work) {
    try {
        return work();
    } catch (const HiddenDamage& damage) {
        throw DamagedClip(fmt::format("cannot read {}: {}", clip.path, damage.what()), damage.wholeFrames());
    } catch (const BadInput& error) {
        throw BrokenClip(fmt::format("cannot read {}: {}", clip.path, error.what()));
    }
}

}  // namespace

Scan scanDataset(const Config& config, std::string_view pathKey, Log& log, const ScanCallbacks& callbacks) {
    const ScanOptions options = ScanOptions::from(config);
    std::error_code unreadable;
    if (!options.root.empty() && !fs::is_directory(options.root, unreadable))
        config.reject("data.root", withPathHint(options.root + " is not a folder", options.root));
    return blameData(config, pathKey,
                     [&] { return scanClips(config.text(pathKey), options, log, callbacks); });
}

std::string Clip::name() const {
    return firstFrame == 0 ? std::string(path) : fmt::format("{} from frame {}", path, firstFrame);
}

ClipDataset::ClipDataset(const Config& config, const ClipRequirements& requirements)
    : options_(ViewOptions::from(config, requirements.fps)),
      captionShuffle_(CaptionShuffle::from(config)),
      requiresControls_(config.info().data == DataKind::ClipsWithControls) {}

ClipDataset::ClipDataset(const Config& config, Scan scan, SourceShapes& shapes,
                         const ClipRequirements& requirements, const SkipCallback& onSkip)
    : ClipDataset(config, requirements) {
    scan_ = std::move(scan);
    fillBuckets(shapes, requirements, onSkip);
}

ClipDataset::ClipDataset(const Config& config, Log& log, const ClipRequirements& requirements,
                         std::string_view pathKey)
    : ClipDataset(config, requirements) {
    SourceShapes shapes(config, requirements, log);
    scan_ = scanDataset(config, pathKey, log);
    const std::string& path = config.text(pathKey);
    int longest = 0;
    for (const ScannedClip& clip : scan_.clips) {
        const MediaInfo media = clip.probe.media();
        if (media.mediaType != MediaType::Encoded && !isTooSmall(media.size, requirements) &&
            clip.source->lengths.empty())
            longest = std::max(longest, clip.frames);
    }
    std::vector<ScanIssue> unfit;
    fillBuckets(shapes, requirements, [&](const ScannedClip& clip, size_t, const std::string& reason) {
        if (!clip.isCopy()) unfit.push_back({std::string(clip.path), reason});
    });
    if (buckets_.empty() && longest > 1 && longest < shapes.of({}).lengths.back()) {
        config.reject("data.frames",
                      fmt::format("is {}, but the longest clip in {} has {}", config.integer("data.frames"),
                                  path, pluralize(longest, "frame")));
    }
    logIssues(scan_.warnings, "", log);
    logIssues(scan_.skipped, "left out ", log);
    // All of these are logged, as a scan does not know the shape and so cannot list them.
    for (const auto& [file, reason] : unfit) log.warn(fmt::format("left out {}: {}", file, reason));
    if (buckets_.empty()) {
        const std::vector<ScanIssue>& left = unfit.empty() ? scan_.skipped : unfit;
        config.reject(pathKey, left.empty()
                                   ? fmt::format("there are no video files in {}", path)
                                   : fmt::format("no file in {} can be used; {}: {}", path,
                                                 fs::path(left[0].path).filename().string(), left[0].reason));
    }
    scan_.skipped = scan_.warnings = std::vector<ScanIssue>();
}

void ClipDataset::fillBuckets(SourceShapes& shapes, const ClipRequirements& requirements,
                              const SkipCallback& onSkip) {
    std::map<std::tuple<int, int, int, bool>, int32_t> numbers;
    for (size_t index = 0; const ScannedClip& clip : scan_.clips) {
        try {
            Bucket shape = shapeFor(clip, shapes.of(*clip.source, clip.resolution), requirements);
            const auto [known, isNew] = numbers.try_emplace(
                {shape.size.width, shape.size.height, shape.frames, shape.encoded}, buckets_.size());
            if (isNew) buckets_.push_back(std::move(shape));
            buckets_[known->second].members.push_back(static_cast<int32_t>(bucketOf_.size()));
            scan_.clips[bucketOf_.size()] = clip;  // closes the gaps
            bucketOf_.push_back(known->second);
        } catch (const BadInput& error) {
            onSkip(clip, index, error.what());
        }
        ++index;
    }
    scan_.clips.erase(scan_.clips.begin() + std::ssize(bucketOf_), scan_.clips.end());
}

/// Throws BadInput with the reason if there is none.
Bucket ClipDataset::shapeFor(const ScannedClip& clip, const BucketShapes& shapes,
                             const ClipRequirements& requirements) const {
    const MediaInfo media = clip.probe.media();
    if (requiresControls_ && clip.tracks == nullptr)
        throw BadInput(
            "it has no skeleton; clips go in a folder called video, and their skeletons in dwpose beside it");
    if (requiresControls_ && !clip.tracks->isAlbum && clip.frames < 2)
        throw BadInput("it has one frame, and the reference must be another");
    if (media.mediaType == MediaType::Encoded) {
        if (requirements.latentChannels == 0)
            throw BadInput("it is pre-encoded, and this recipe needs pixels");
        if (media.latentChannels != requirements.latentChannels) {
            throw BadInput("its latent has {} channels on its last axis, and this model's has {}",
                           media.latentChannels, requirements.latentChannels);
        }
        if (media.textWidth != 0 && requirements.textWidth != 0 && media.textWidth != requirements.textWidth)
            throw BadInput("its text embedding is {} wide, and this model's is {}", media.textWidth,
                           requirements.textWidth);
        return {media.size, media.frames, true};
    }
    if (isTooSmall(media.size, requirements)) {
        throw BadInput("it is {}×{}, and {} {}×{}", media.size.width, media.size.height,
                       requirements.minSizeReason, requirements.minWidth, requirements.minHeight);
    }
    const Size size = shapes.sizeFor(media.size);
    if (media.frames == 1 && !media.damaged && requirements.acceptsImages) return {size, 1};
    const auto checked = [&](int length) {
        if (length == 1 && requirements.noStillsReason != nullptr) {
            throw BadInput("{}, and {}",
                           media.frames == 1 ? "it is a still" : "its length bucket has one frame",
                           requirements.noStillsReason);
        }
        return length;
    };
    if (media.frames == 1) checked(1);
    const ClipDuration duration = durationOf(clip, frameSampling());
    for (const int length : shapes.lengths) {
        if (frameSampling().fills(duration, length)) return {size, checked(length)};
    }
    const int shortest = shapes.lengths.back();
    if (frameSampling().allows(duration, shortest)) return {size, checked(shortest)};
    const char* name = shapes.lengths.size() > 1 ? "the shortest bucket" : "data.frames";
    if (!clip.source->lengths.empty()) name = "the shortest of its source's lengths";
    throw BadInput("{}", tooShortReason(duration, frameSampling(), shortest, name));
}

Clip ClipDataset::clip(int64_t index) const {
    const ScannedClip& clip = scan_.clips.at(index);
    return {.path = clip.path,
            .caption = clip.caption(),
            .hasAlternatives = clip.hasAlternatives,
            .repeats = clip.repeats,
            .bucket = bucketOf_[index],
            .encoded = buckets_[bucketOf_[index]].encoded,
            .hasTextEmbedding = clip.probe.media().textWidth > 0,
            .firstFrame = clip.firstFrame,
            .frames = clip.frames,
            .fingerprint = clip.probe.media().fingerprint};
}

void ClipDataset::warnAboutMissingCaptions(const TriggerWord& trigger, Log& log) const {
    std::map<std::string_view, std::vector<std::string>> byPrompt;
    for (const ScannedClip& clip : scan_.clips) {
        if (clip.lacksCaption() && !clip.isCopy())
            byPrompt[trigger.of(*clip.source).emptyCaptionName()].emplace_back(fileNameOf(clip.path));
    }
    for (const auto& [prompt, names] : byPrompt) {
        log.warn(fmt::format("no caption for {} of {}, which will train with {}: {}",
                             formatCount(std::ssize(names)), pluralize(scan_.clipCount(), "clip"), prompt,
                             joinTruncated(names)));
    }
}

ClipViews ClipDataset::viewsOf(int64_t index, int stride) const {
    const ScannedClip& clip = scan_.clips.at(index);
    const Bucket& bucket = buckets_[bucketOf_[index]];
    if (bucket.encoded) return {};
    FrameSampling sampling = frameSampling();
    if (stride > 0) sampling.stride = stride;
    const ClipDuration duration = durationOf(clip, sampling);
    WindowSampler windows(sampling, duration, bucket.frames,
                          sampling.usesFps(duration) ? timesOf(clip) : std::vector<double>());
    return {options_, std::move(windows), clip.firstFrame, clip.probe.media().size, bucket.size};
}

ClipView ClipDataset::randomView(int64_t index, Seed seed, int stride) const {
    return viewsOf(index, stride).random(seed);
}

int64_t ClipDataset::viewCount(int64_t index) const {
    return viewsOf(index).count();
}

ClipView ClipDataset::viewAt(int64_t index, int64_t number) const {
    return viewsOf(index).at(number);
}

ClipView ClipDataset::variant(int64_t index, Seed seed) const {
    return viewsOf(index).variant(seed);
}

int64_t ClipDataset::variantCount(int64_t index) const {
    return viewsOf(index).variantCount();
}

void ClipDataset::keepBefore(int64_t index, std::optional<int> end, std::span<int> frames) const {
    if (!end) return;
    const ScannedClip& clip = scan_.clips.at(index);
    if (*end <= clip.firstFrame)
        throw BrokenClip(
            fmt::format("cannot read {}: it is damaged before frame {}", clip.path, clip.firstFrame + 2));
    const auto [first, last] = std::ranges::minmax(frames);
    if (last < *end) return;
    const int64_t span = std::min(last - first, *end - 1 - clip.firstFrame);
    for (int& frame : frames)
        frame = *end - 1 - static_cast<int>((last - frame) * span / std::max(last - first, 1));
}

Size ClipDataset::cachedSize(int64_t index) const {
    return preparedSize(scan_.clips.at(index).probe.media().size, buckets_[bucketOf_[index]].size, options_);
}

double ClipDataset::measureCachedFrame(int64_t index) const {
    const ScannedClip& clip = scan_.clips.at(index);
    return rethrowAsBroken(clip, [&] {
        return ClipCache::measureFrame({.file = unchangedFiles(clip).at(0),
                                        .info = unpackVideoInfo(clip.probe.media(), clip.probe.details()),
                                        .size = cachedSize(index),
                                        .stride = cachedStride()},
                                       clip.firstFrame + clip.frames / 2);
    });
}

Frames ClipDataset::read(int64_t index, const ClipView& view, ClipReader* reader) const {
    const ScannedClip& clip = scan_.clips.at(index);
    const MediaInfo media = clip.probe.media();
    if (reader == nullptr || media.mediaType != MediaType::Video)
        return std::move(read(index, view.frames, std::span(&view.framing, 1))[0]);
    return rethrowAsBroken(clip, [&] {
        return reader->read({.file = unchangedFiles(clip).at(0),
                             .info = unpackVideoInfo(media, clip.probe.details()),
                             .fingerprint = media.fingerprint,
                             .size = cachedSize(index),
                             .stride = cachedStride()},
                            view);
    });
}

std::vector<Frames> ClipDataset::read(int64_t index, std::span<const int> frames,
                                      std::span<const Framing> framings) const {
    const ScannedClip& clip = scan_.clips.at(index);
    const MediaInfo media = clip.probe.media();
    if (media.mediaType == MediaType::Encoded) throw std::logic_error("a pre-encoded clip has no pixels");
    return rethrowAsBroken(clip, [&] {
        const std::vector<fs::path> files = unchangedFiles(clip);
        if (media.mediaType == MediaType::Video)
            return readFrames(files[0], unpackVideoInfo(media, clip.probe.details()), frames, framings);
        std::vector<fs::path> chosen;
        chosen.reserve(frames.size());
        for (const int frame : frames) chosen.push_back(files.at(frame));
        return readImages(chosen, framings);
    });
}

MaskFrames ClipDataset::readMask(int64_t index, const ClipView& view) const {
    const ScannedClip& clip = scan_.clips.at(index);
    const Bucket& bucket = buckets_[bucketOf_[index]];
    try {
        return reelsmith::readMask(*clip.mask, view.frames,
                                   bucket.encoded ? Framing{bucket.size, bucket.size} : view.framing);
    } catch (const BadInput& error) {
        throw BrokenClip(fmt::format("the mask of {} is unusable: {}", clip.path, error.what()));
    }
}

void ClipDataset::checkUnchanged(int64_t index) const {
    const ScannedClip& clip = scan_.clips.at(index);
    rethrowAsBroken(clip, [&] { unchangedFiles(clip); });
}

std::string ClipDataset::contentKey(int64_t index, const ClipView& view) const {
    const auto& [size, cover, left, top, mirrored, linear] = view.framing;
    const std::string facts =
        fmt::format("{} {} {} {}x{} {}x{} {} {} {}{}", decoderVersion(),
                    scan_.clips.at(index).probe.media().fingerprint, fmt::join(view.frames, ","), size.width,
                    size.height, cover.width, cover.height, left, top, mirrored, linear ? " linear" : "");
    return digest(facts);
}

}  // namespace reelsmith
