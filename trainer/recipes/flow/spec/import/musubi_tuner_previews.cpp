// The prompts of musubi-tuner's --sample_prompts, each with options of its own. The defaults are its
// defaults.

#include "trainer/recipes/flow/spec/import/parts.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"

namespace reelsmith::musubi_tuner {

using namespace wan_keys;

void translatePreviews(ConfigConverter& t) {
    t.noEffect({"sample_at_first"}, "previews begin before the first step");
    const TextList samples = t.items("sample_prompts");
    if (!t.isOn("sample_prompts")) {
        t.derive({}, "preview.every", "0");
        return t.noEffect(keys("sample_", "prompts every_n_epochs every_n_steps"), "there are no prompts");
    }
    translateSpan(t, "sample_every_n_epochs", "sample_every_n_steps", "preview.every", "0");
    t.carry({"sample_prompts"}, "preview.prompts");
    if (samples.empty())
        return t.ask("preview.prompts",
                     fmt::format("{} was not found, or has none", t.text("sample_prompts")));

    const auto keyOf = [&](const std::string& sample, const std::string& name) {
        return t.has("sample_prompts." + name) ? t.firstGiven({sample + "." + name, "sample_prompts." + name})
                                               : sample + "." + name;
    };
    TextList prompts;
    for (const std::string& sample : samples) {
        prompts.push_back(t.text(keyOf(sample, "prompt")));
        t.carry({keyOf(sample, "prompt")}, "preview.prompts");
        t.noEffect({keyOf(sample, "guidance_scale")},
                   "it is for other models; cfg_scale, or --l, is Wan's guidance");
        for (const char* name : {"control_video_path", "control_image_path", "one_frame"})
            t.expectOff({keyOf(sample, name)}, "the model takes no such input");
    }
    t.derive({}, "preview.prompts", prompts);
    for (const auto& [name, to] :
         {std::pair("image_path", "preview.images"), std::pair("end_image_path", "preview.last_images")}) {
        FromKeys<TextList> pictures;
        for (const std::string& sample : samples) {
            if (t.isOn(keyOf(sample, name)))
                pictures.value.push_back(pathOf(t, pictures.keys.emplace_back(keyOf(sample, name))));
        }
        translatePictures(t, to, pictures, samples.size());
    }
    // With no `defaultValue`, musubi-tuner takes the model's own, as previews do.
    const auto share = [&](const std::string& name, const std::string& to, const std::string& defaultValue) {
        std::vector<ConfigConverter::Request> requests;
        for (const std::string& sample : samples) {
            const std::string key = keyOf(sample, name);
            if (name == "frame_count") {
                requests.push_back({key, std::to_string(wholeLatentFrames(t.integer(key, 1, 1)))});
            } else if (t.has(key) || !defaultValue.empty()) {
                requests.push_back({key, t.text(key, defaultValue)});
            }
        }
        t.deriveShared(requests, to);
    };
    share("width", "preview.width", "256");
    share("height", "preview.height", "256");
    share("frame_count", "preview.frames", "1");
    share("sample_steps", "preview.steps", "20");
    share("discrete_flow_shift", "preview.shift", "14.5");
    share("cfg_scale", "preview.guidance", "");
    share("negative_prompt", "preview.negative_prompt", "");
    share("seed", "preview.seed", "");
}

}  // namespace reelsmith::musubi_tuner
