// The dataset file of musubi-tuner. The defaults are its defaults.

#include <algorithm>
#include <cmath>

#include "trainer/base/text/strings.h"
#include "trainer/recipes/flow/spec/import/parts.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"
#include "trainer/recipes/flow/spec/import/wan_sources.h"

namespace reelsmith::musubi_tuner {
namespace {

using namespace wan_keys;
using Requests = std::vector<ConfigConverter::Request>;

/// Reads the [[datasets]], whose keys override those of [general].
class DatasetReader {
public:
    DatasetReader(ConfigConverter& t, const std::string& prefix) : t_(t), general_(prefix + "general.") {}

    void add(const std::string& dataset) {
        own_ = dataset + ".";
        const std::string pathKey =
            t_.firstGiven(keys(own_, "video_directory video_jsonl_file image_directory image_jsonl_file"));
        ImportedSource source{.path = {pathOf(t_, pathKey), {pathKey}},
                              .resolutions = {{resolution()}, {key("resolution")}},
                              .repeats = {t_.integer(key("num_repeats"), 1, 1), {key("num_repeats")}}};
        if (pathKey.ends_with("jsonl_file")) source.root = startOfPaths(pathKey, source.path.value);
        if (pathKey.starts_with(own_ + "video")) {
            if (pathKey.ends_with("directory")) source.pictures = "ignore";
            if (pathKey.ends_with("jsonl_file"))
                source.pictures = "auto";  // a row may name a folder of frames
            addClips(source);
        } else {
            sources_.push_back(source);
        }
        batches_.push_back({key("batch_size"), std::to_string(t_.integer(key("batch_size"), 1, 1))});
        aspects_.push_back({key("enable_bucket"), t_.flag(key("enable_bucket"), false)
                                                      ? TextList{"given", "turned", "auto"}
                                                      : TextList{}});
        translateCaptionExtension(t_, key("caption_extension"));
        t_.expectOff({key("bucket_no_upscale")}, "a small clip is scaled up to its bucket");
        t_.expectOff(keys(own_, "control_directory multiple_target"), "the model takes no such input");
        t_.noEffect({own_ + "cache_directory"}, "cache.mode keeps what the encoders compute");
        t_.noEffect(keys(own_,
                         "fp_latent_window_size fp_1f_clean_indices fp_1f_target_index fp_1f_no_post "
                         "no_resize_control control_resolution"),
                    "it is for other models");
    }

    void finish() {
        // The smallest batch is the one that fits for every dataset.
        const auto size = [](const auto& request) {
            return std::stoll(std::get<std::string>(request.entry));
        };
        std::iter_swap(batches_.begin(), std::ranges::min_element(batches_, {}, size));
        t_.deriveShared(batches_, "train.batch_size");
        t_.deriveShared(aspects_, "data.aspects");
        t_.deriveShared(starts_, "data.random_start");
        // Without source_fps every frame is taken. Where some datasets have one, the others are at 16
        // already.
        t_.derive(rateKeys_, "data.fps", rateKeys_.empty() ? "0" : "16", "each file's own rate is read");
        t_.derive({}, "data.short_clips", "skip");
        translateSources(t_, sources_);
        t_.noEffect(
            keys(general_,
                 "resolution num_repeats batch_size enable_bucket bucket_no_upscale caption_extension"),
            "each dataset has its own");
    }

private:
    std::string key(const std::string& name) const {
        return t_.has(own_ + name) ? own_ + name : general_ + name;
    }

    Resolution resolution() const {
        const std::vector<double> sides = t_.numbers(key("resolution"), {"960", "544"});
        if (sides.empty() || sides.size() > 2) t_.reject(key("resolution"), "expected a width and a height");
        return {std::lround(sides.front()), std::lround(sides.back())};
    }

    /// The paths in a JSON Lines file start from where musubi-tuner runs, as does that of the file itself.
    std::string startOfPaths(const std::string& pathKey, const std::string& found) const {
        const std::string given = fs::path(t_.text(pathKey)).lexically_normal();
        if (given.starts_with('/') || !found.ends_with("/" + given)) return "";
        return found.substr(0, found.size() - given.size() - 1);
    }

    /// A clip trains once at each of target_frames, so each gets a row.
    void addClips(ImportedSource source) {
        const std::string modeKey = own_ + "frame_extraction";
        const std::string mode = t_.text(modeKey, "head");
        if (std::ranges::count(keys("", "head chunk slide uniform full"), mode) == 0)
            t_.reject(modeKey,
                      fmt::format("expected head, chunk, slide, uniform or full, but found \"{}\"", mode));
        const int64_t samples = mode == "uniform" ? t_.integer(own_ + "frame_sample", 1, 1) : 1;
        const bool takesAll = mode == "chunk" || mode == "slide";
        starts_.push_back({modeKey, takesAll || samples > 1 ? "true" : "false"});
        if (takesAll)
            t_.unsupported(modeKey,
                           "a clip gives one random window an epoch, and not all of them; raise its repeats "
                           "or train.steps");
        source.repeats.value *= samples;
        if (samples > 1) source.repeats.keys.push_back(own_ + "frame_sample");
        if (t_.number(own_ + "source_fps", 0) > 0) rateKeys_.push_back(own_ + "source_fps");
        t_.noEffect(keys(own_, "target_frames frame_stride frame_sample max_frames"),
                    "frame_extraction does not use it here");
        if (mode == "full") {
            source.lengths = {lengthsUpTo(t_.integer(own_ + "max_frames", 129, 1)),
                              {own_ + "max_frames", modeKey}};
            return sources_.push_back(source);
        }
        for (const int64_t length : frameCounts(t_, own_ + "target_frames")) {
            source.lengths = {{length}, {own_ + "target_frames"}};
            sources_.push_back(source);
        }
    }

    ConfigConverter& t_;
    std::string general_;
    std::string own_;
    std::vector<ImportedSource> sources_;
    Requests batches_;
    Requests aspects_;
    Requests starts_;
    TextList rateKeys_;
};

}  // namespace

void translateDatasets(ConfigConverter& t, const std::string& prefix) {
    t.derive({}, "train.caption_dropout", "0");
    const TextList datasets = t.items(prefix + "datasets");
    if (datasets.empty()) return;
    DatasetReader reader(t, prefix);
    for (const std::string& dataset : datasets) reader.add(dataset);
    reader.finish();
}

}  // namespace reelsmith::musubi_tuner
