// The dataset file of diffusion-pipe. The defaults are its defaults.

#include <algorithm>
#include <cmath>

#include "trainer/base/text/strings.h"
#include "trainer/recipes/flow/spec/import/parts.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"
#include "trainer/recipes/flow/spec/import/wan_sources.h"

namespace reelsmith::diffusion_pipe {
namespace {

using namespace wan_keys;

/// One [[directory]], whose keys override those at the top of the file.
class Directory {
public:
    Directory(ConfigConverter& t, std::string prefix, const std::string& own)
        : t_(t), prefix_(std::move(prefix)), own_(own + ".") {}

    std::string key(const std::string& name) const {
        return t_.has(own_ + name) ? own_ + name : prefix_ + name;
    }

    ImportedSource source() const {
        ImportedSource source{.path = {pathOf(t_, own_ + "path"), {own_ + "path"}},
                              .masks = {pathOf(t_, own_ + "mask_path"), {own_ + "mask_path"}}};
        const double repeats = t_.number(key("num_repeats"), 1);
        source.repeats = {std::max<int64_t>(1, std::lround(repeats)), {key("num_repeats")}};
        if (repeats != static_cast<double>(source.repeats.value))
            t_.unsupported(key("num_repeats"),
                           fmt::format("repeats are whole, so it is {}", source.repeats.value));
        hasSizeBuckets() ? readSizeBuckets(source) : readAreas(source);
        // Only stills take the bucket of one frame.
        std::vector<int64_t>& lengths = source.lengths.value;
        std::erase(lengths, 1);
        if (lengths.empty()) lengths = {1};
        return source;
    }

    /// As words of data.aspects.
    ConfigConverter::Request aspects() const {
        if (hasSizeBuckets()) return {key("size_buckets"), shapesOf(key("size_buckets"), 3)};
        if (!t_.flag(key("enable_ar_bucket"), false)) return {key("enable_ar_bucket"), TextList{}};
        t_.carry({key("enable_ar_bucket")}, "data.aspects");
        if (t_.has(key("ar_buckets"))) return {key("ar_buckets"), shapesOf(key("ar_buckets"), 2)};
        const double first = t_.number(key("min_ar"), 0.5);
        const double last = t_.number(key("max_ar"), 2);
        const int64_t count = t_.integer(key("num_ar_buckets"), 7, 1);
        if (first <= 0 || last < first)
            t_.reject(key("min_ar"), "expected a ratio above 0, and not above max_ar");
        if (count > 256) t_.reject(key("num_ar_buckets"), "expected at most 256");
        TextList shapes;
        for (int64_t i = 0; i < count; ++i) {
            const double place =
                static_cast<double>(i) / static_cast<double>(std::max<int64_t>(1, count - 1));
            shapes.push_back(fmt::format("{:.3g}:1", first * std::pow(last / first, place)));
        }
        t_.carry({key("min_ar"), key("max_ar")}, "data.aspects");
        return {key("num_ar_buckets"), shapes};
    }

    void translateRest() const {
        if (t_.flag(key("skip_empty_caption"), false))
            t_.unsupported(key("skip_empty_caption"),
                           "a clip with no caption trains with the empty prompt, after a warning");
        if (trimmed(t_.text(key("cache_shuffle_delimiter"), ",")) != ",")
            t_.unsupported(key("cache_shuffle_delimiter"), "captions are shuffled at their commas");
        t_.expect(key("shuffle_metadata"), "true");
        t_.expectOff({own_ + "control_path"}, "the model takes no such input");
        t_.expectOff({own_ + "default_mask_file"}, "each clip has a mask of its own name");
        for (const std::string& place : {prefix_, own_}) {
            t_.noEffect({place + "skip_empty_caption"},
                        "a clip with no caption trains with the empty prompt");
            t_.noEffect({place + "cache_shuffle_delimiter"}, "captions are shuffled at their commas");
            t_.noEffect({place + "online_captions"}, "captions are read when a run starts");
        }
    }

    /// Call last, for the keys that the directory's other keys left unused.
    void noteUnused() const {
        for (const std::string& place : {prefix_, own_}) {
            t_.noEffect(keys(place,
                             "resolutions size_buckets frame_buckets enable_ar_bucket ar_buckets min_ar "
                             "max_ar num_ar_buckets "
                             "num_repeats caption_prefix shuffle_tags cache_shuffle_num shuffle_metadata"),
                        "another key takes its place");
        }
    }

private:
    bool hasSizeBuckets() const { return t_.has(key("size_buckets")); }

    /// The items of a list, each of which is one number or a list of `size` numbers.
    std::vector<std::vector<double>> rowsOf(const std::string& list, size_t size) const {
        std::vector<std::vector<double>> rows;
        for (const double number : t_.numbers(list)) rows.push_back({number});
        for (const std::string& item : t_.items(list)) rows.push_back(t_.numbers(item));
        const auto isWellFormed = [&](const std::vector<double>& row) {
            return (row.size() == size || (row.size() == 1 && size == 2)) && std::ranges::min(row) > 0;
        };
        if (rows.empty() || !std::ranges::all_of(rows, isWellFormed))
            t_.reject(list, size == 3 ? "expected a list of [width, height, frames]"
                                      : "expected a list of numbers, or of [width, height]");
        return rows;
    }

    TextList shapesOf(const std::string& list, size_t size) const {
        TextList shapes;
        for (const std::vector<double>& row : rowsOf(list, size)) {
            const std::string shape = fmt::format("{}:{}", row[0], row.size() == 1 ? 1 : row[1]);
            if (std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
        }
        t_.carry(t_.keysIn(list), "data.aspects");
        return shapes;
    }

    /// A width and height only give an area, which is square unless there are aspect buckets.
    void readAreas(ImportedSource& source) const {
        const bool keepsShape = t_.flag(key("enable_ar_bucket"), false);
        source.resolutions.keys = t_.keysIn(key("resolutions"));
        for (const std::vector<double>& sides : rowsOf(key("resolutions"), 2)) {
            const int64_t side = std::lround(std::sqrt(sides.front() * sides.back()));
            source.resolutions.value.push_back(
                keepsShape ? Resolution{std::lround(sides.front()), std::lround(sides.back())}
                           : Resolution{side, side});
        }
        source.lengths = {frameCounts(t_, key("frame_buckets")), {key("frame_buckets")}};
    }

    void readSizeBuckets(ImportedSource& source) const {
        const std::string list = key("size_buckets");
        const std::vector<std::vector<double>> buckets = rowsOf(list, 3);
        const std::vector<double>& longest =
            *std::ranges::max_element(buckets, {}, [](const auto& bucket) { return bucket[2]; });
        source.resolutions = {{{std::lround(longest[0]), std::lround(longest[1])}}, t_.keysIn(list)};
        source.lengths = {{}, t_.keysIn(list)};
        for (const std::vector<double>& bucket : buckets) {
            source.lengths.value.push_back(wholeLatentFrames(std::lround(bucket[2])));
            if (std::abs(bucket[0] * bucket[1] / (longest[0] * longest[1]) - 1) > 0.1)
                t_.unsupported(list,
                               fmt::format("every bucket has the area of {}x{}", longest[0], longest[1]));
        }
    }

    ConfigConverter& t_;
    std::string prefix_;
    std::string own_;
};

}  // namespace

void translateDatasets(ConfigConverter& t, const std::string& prefix) {
    std::vector<Directory> directories;
    for (const std::string& own : t.items(prefix + "directory")) directories.emplace_back(t, prefix, own);
    std::vector<ImportedSource> sources;
    std::vector<ConfigConverter::Request> aspects;
    std::vector<ConfigConverter::Request> shuffles;
    std::vector<ConfigConverter::Request> triggers;
    for (const Directory& directory : directories) {
        sources.push_back(directory.source());
        aspects.push_back(directory.aspects());
        const std::string shuffle =
            directory.key(t.isOn(directory.key("shuffle_tags")) ? "shuffle_tags" : "cache_shuffle_num");
        shuffles.push_back({shuffle, t.isOn(shuffle) ? "true" : "false"});
        std::string trigger = trimmed(t.text(directory.key("caption_prefix")));
        if (trigger.ends_with(',')) trigger.pop_back();
        triggers.push_back({directory.key("caption_prefix"), trigger});
        directory.translateRest();
    }
    t.deriveShared(aspects, "data.aspects");
    t.deriveShared(shuffles, "data.shuffle_caption");
    t.deriveShared(triggers, "data.trigger_word");
    t.expect(prefix + "subsample_ratio", "1");
    t.derive({}, "data.short_clips", "skip");
    t.derive({}, "data.random_start", "false");
    translateSources(t, sources);
    for (const Directory& directory : directories) directory.noteUnused();
}

}  // namespace reelsmith::diffusion_pipe
