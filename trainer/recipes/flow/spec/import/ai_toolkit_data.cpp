// The datasets of an ai-toolkit job. The defaults are its defaults.

#include <cmath>

#include "trainer/recipes/flow/spec/import/parts.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"
#include "trainer/recipes/flow/spec/import/wan_sources.h"

namespace reelsmith::ai_toolkit {
namespace {

using namespace wan_keys;

bool hasClips(const ConfigConverter& t, const std::string& set) {
    return t.integer(set + "num_frames", 1, 1) > 1 || t.flag(set + "auto_frame_count", false);
}

ImportedSource readDataset(ConfigConverter& t, const std::string& set, const std::string& arch) {
    const std::string pathKey = t.isOn(set + "dataset_path") ? set + "dataset_path" : set + "folder_path";
    t.noEffect(keys(set, "dataset_path folder_path"), "the dataset has another path");
    ImportedSource source{
        .path = {pathOf(t, pathKey), {pathKey}},
        .resolutions = {{}, {set + "resolution"}},
        .lengths = {{wholeLatentFrames(t.integer(set + "num_frames", 1, 1))}, {set + "num_frames"}},
        .repeats = {t.integer(set + "num_repeats", 1, 1), {set + "num_repeats"}},
        .caption = {t.text(set + "default_caption"), {set + "default_caption"}},
        .masks = {pathOf(t, set + "mask_path"), {set + "mask_path"}},
        .weight = {t.number(set + "loss_multiplier", 1), {set + "loss_multiplier"}},
        .isRegularisation = {t.flag(set + "is_reg", false), {set + "is_reg"}}};
    for (const double side : t.numbers(set + "resolution", {"512"}))
        source.resolutions.value.push_back({std::lround(side), std::lround(side)});
    if (source.resolutions.value.empty()) t.reject(set + "resolution", "expected at least one size");
    if (t.flag(set + "auto_frame_count", false)) {
        const int64_t most = arch == "wan22_5b" ? 121 : 81;
        source.lengths = {lengthsUpTo(most), {set + "auto_frame_count"}};
        t.noEffect({set + "num_frames"}, fmt::format("each clip keeps its length, up to {} frames", most));
    }
    if (source.isRegularisation.value) {
        source.weight.value *= t.number("train.reg_weight", 1);
        source.weight.keys.emplace_back("train.reg_weight");
        t.unsupported(set + "is_reg",
                      "it trains as regularisation, but by its share of the clips and not in every second "
                      "batch; set its repeats in the list of sources");
    }
    if (!source.masks.value.empty()) {
        t.expect(set + "mask_min_value", "0");
        t.expect(set + "invert_mask", "false");
    }
    t.noEffect(keys(set, "mask_min_value invert_mask"), "there are no masks");
    return source;
}

/// The frames of a clip. Its default of spreading them over the whole file is not followed.
void translateTiming(ConfigConverter& t, const TextList& sets) {
    std::vector<ConfigConverter::Request> rates;
    std::vector<ConfigConverter::Request> starts;
    for (const std::string& set : sets) {
        if (!hasClips(t, set)) {
            t.noEffect(keys(set, "fps shrink_video_to_frames do_i2v"), "the dataset has only stills");
            continue;
        }
        const std::string shrink = set + "shrink_video_to_frames";
        const bool keepsLength = t.flag(set + "auto_frame_count", false);
        const bool shrinks = t.flag(shrink, true) && !keepsLength;
        rates.push_back({set + "fps", t.text(set + "fps", shrinks ? "auto" : "24")});
        starts.push_back(
            {keepsLength ? set + "auto_frame_count" : shrink, shrinks || keepsLength ? "false" : "true"});
        t.noEffect({shrink}, "each clip keeps its length");
        if (shrinks) {
            t.unsupported(shrink,
                          "a long clip keeps its speed and is cut, since squeezing it teaches fast motion; "
                          "to squeeze it, set data.fps to 0 and data.stride to 4096");
        }
    }
    t.deriveShared(rates, "data.fps");
    t.deriveShared(starts, "data.random_start");
    if (!rates.empty()) t.derive({}, "data.short_clips", "spread");
}

/// What each dataset has there, and all share here.
void translateShared(ConfigConverter& t, const TextList& sets) {
    const auto share = [&](const std::string& name, const std::string& to, const std::string& defaultValue) {
        std::vector<ConfigConverter::Request> requests;
        for (const std::string& set : sets)
            requests.push_back({set + name, t.text(set + name, defaultValue)});
        t.deriveShared(requests, to);
    };
    share("caption_dropout_rate", "train.caption_dropout", "0");
    share("shuffle_tokens", "data.shuffle_caption", "false");
    share("flip_x", "data.flip", "false");
    share("random_crop", "data.random_crop", "false");

    std::vector<ConfigConverter::Request> shapes;
    std::vector<ConfigConverter::Request> triggers;
    if (t.isOn("trigger_word")) triggers.push_back({"trigger_word", t.text("trigger_word")});
    for (const std::string& set : sets) {
        const bool isSquare = t.flag(set + "square_crop", false) || !t.flag(set + "buckets", true);
        shapes.push_back({set + "buckets", isSquare ? TextList{} : TextList{"auto"}});
        t.carry({set + "square_crop"}, "data.aspects");
        if (t.isOn(set + "trigger_word"))
            triggers.push_back({set + "trigger_word", t.text(set + "trigger_word")});
        t.noEffect({"trigger_word", set + "trigger_word"}, "it is empty");
    }
    t.deriveShared(shapes, "data.aspects");
    t.deriveShared(triggers, "data.trigger_word");
}

void translateRest(ConfigConverter& t, const std::string& set) {
    translateCaptionExtension(t, set + "caption_ext");
    translateCaptionExtension(t, set + "caption_type");
    t.expect(set + "type", "image");
    t.expect(set + "network_weight", "1");
    t.expect(set + "scale", "1");
    t.expect(set + "batch_size", t.text("train.batch_size", "1"));
    t.noEffect({set + "auto_frame_count"}, "it is off");
    t.noEffect({set + "debug"}, "reelsmith scan lists the clips");
    t.expectOff(keys(set, "token_dropout_rate random_triggers replacements use_short_captions"),
                "captions are not changed in that way");
    t.expectOff(keys(set, "random_scale flip_y augments augmentations poi standardize_images"),
                "clips are only scaled, cropped and mirrored");
    t.expectOff(
        keys(set,
             "control_path control_path_1 control_path_2 control_path_3 control_from_same_folder controls "
             "inpaint_path unconditional_path clip_image_path clip_image_from_same_folder extra_values "
             "do_audio"),
        "the model takes no such input");
    t.expectOff({set + "alpha_mask"}, "masks are files of their own; give their folder as data.masks");
    t.expectOff(keys(set, "prior_reg diff_output_preservation"),
                "the loss has no term for the base model's output");
    t.noEffect(keys(set,
                    "cache_latents cache_latents_to_disk cache_tensors_to_disk cache_clip_vision_to_disk "
                    "cache_text_embeddings load_image_when_caching_latents"),
               "cache.mode keeps what the encoders compute");
    t.noEffect(keys(set, "num_workers prefetch_factor cache_latents_num_workers fast_image_size"),
               "it changes only speed or memory");
    t.noEffect({set + "bucket_tolerance"}, "sides are snapped to what the model needs");
    t.noEffect(
        keys(set,
             "keep_tokens random_triggers_max shuffle_augmentations replay_transforms "
             "trim_auto_frame_count_tail "
             "num_controls_from_same_folder control_transparent_color full_size_control_images guidance_type "
             "clip_image_augmentations clip_image_shuffle_augmentations diff_output_preservation_class "
             "audio_preserve_pitch audio_normalize"),
        "it only tunes another option");
}

}  // namespace

void translateDatasets(ConfigConverter& t, const std::string& arch) {
    TextList sets = t.items("datasets");
    std::vector<ImportedSource> sources;
    std::vector<ConfigConverter::Request> firstFrames;
    for (std::string& set : sets) {
        set += '.';
        sources.push_back(readDataset(t, set, arch));
        translateRest(t, set);
        if (arch != "wan22_5b") {
            t.noEffect({set + "do_i2v"}, "the model decides whether it takes a picture");
        } else if (hasClips(t, set)) {
            firstFrames.push_back({set + "do_i2v", t.flag(set + "do_i2v", false) ? "1" : "0"});
        }
    }
    t.deriveShared(firstFrames, "train.first_frame");
    t.noEffect({"train.reg_weight"}, "no dataset is for regularisation");
    translateTiming(t, sets);
    translateShared(t, sets);
    translateSources(t, sources);
}

}  // namespace reelsmith::ai_toolkit
