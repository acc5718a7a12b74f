// The samples of an ai-toolkit job, each of which may override the settings of all.

#include "trainer/base/text/strings.h"
#include "trainer/recipes/flow/spec/import/parts.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"

namespace reelsmith::ai_toolkit {

using namespace wan_keys;

double schedulerShift(const std::string& arch) {
    return arch.starts_with("wan22") ? 5 : 3;
}

void translatePreviews(ConfigConverter& t, const std::string& arch) {
    const TextList samples = t.items("sample.samples");
    const bool isOff =
        t.flag("train.disable_sampling", false) || (samples.empty() && !t.isOn("sample.prompts"));
    t.derive({"sample.sample_every", "train.disable_sampling"}, "preview.every",
             isOff ? "0" : t.text("sample.sample_every", "100"));
    TextList prompts = samples.empty() ? t.list("sample.prompts") : TextList{};
    TextList promptKeys{"sample.prompts"};
    TextList images;
    TextList imageKeys;
    for (const std::string& sample : samples) {
        prompts.push_back(t.text(promptKeys.emplace_back(sample + ".prompt")));
        const std::string image = t.firstGiven(keys(sample, ".ctrl_img .ctrl_img_1"));
        if (t.isOn(image)) images.push_back(pathOf(t, imageKeys.emplace_back(image)));
        t.noEffect(keys(sample, ".ctrl_img .ctrl_img_1 .ctrl_idx"), "it names no further picture");
        t.expect(sample + ".network_multiplier", "1");
        t.expectOff(keys(sample, ".do_cfg_norm .ctrl_img_2 .ctrl_img_3"), "previews have no such option");
    }
    for (std::string& prompt : prompts) {
        prompt = replaceAll(prompt, "[trigger]", t.text("trigger_word"));
        if (const size_t options = prompt.find(" --"); options != std::string::npos) {
            t.unsupported("sample.prompts",
                          fmt::format("options in a prompt are left out: {}", prompt.substr(options + 1)));
            prompt.resize(options);
        }
    }
    t.derive(promptKeys, "preview.prompts", prompts);
    if (arch == "wan22_5b" || arch.find("i2v") != std::string::npos) {
        translatePictures(t, "preview.images", {images, imageKeys}, prompts.size());
    } else {
        t.noEffect(imageKeys, "this model takes only text");
    }

    const auto share = [&](const std::string& name, const std::string& to, const auto& read) {
        std::vector<ConfigConverter::Request> requests;
        for (const std::string& sample : samples.empty() ? TextList{"sample"} : samples) {
            std::string own = fmt::format("{}.{}", sample, name);
            if (!t.has(own)) own = "sample." + name;
            requests.push_back({own, read(own)});
        }
        t.deriveShared(requests, to);
        t.noEffect({"sample." + name}, "each sample has its own");
    };
    const auto orElse = [&](const char* value) {
        return [&t, value](const std::string& key) { return t.text(key, value); };
    };
    const int64_t multiple = arch == "wan22_5b" ? 32 : 16;
    for (const std::string side : {"width", "height"})
        share(side, "preview." + side, [&](const std::string& key) {
            return std::to_string(t.integer(key, 512) / multiple * multiple);
        });
    share("num_frames", "preview.frames",
          [&](const std::string& key) { return std::to_string(wholeLatentFrames(t.integer(key, 1, 1))); });
    share("fps", "preview.fps", orElse("16"));
    share("guidance_scale", "preview.guidance", orElse("7"));
    share("sample_steps", "preview.steps", orElse("20"));
    share("neg", "preview.negative_prompt",
          [&](const std::string& key) { return t.isOn(key) ? t.text(key) : ""; });
    share("seed", "preview.seed",
          [&](const std::string& key) { return t.number(key, 0) < 0 ? "0" : t.text(key, "0"); });
    t.derive({"sample.sampler"}, "preview.sampler", "euler");
    t.derive({"sample.sampler"}, "preview.shift", formatNumber(schedulerShift(arch)));
    t.expect("sample.network_multiplier", "1");
    t.expectOff({"sample.guidance_rescale", "sample.do_cfg_norm", "first_sample"},
                "previews have no such option");
    t.noEffect(keys("sample.", "adapter_conditioning_scale refiner_start_at extra_values"),
               "it is for other models");
    t.noEffect({"sample.walk_seed"}, "previews always start from the noise of preview.seed");
    t.noEffect({"sample.format"}, "previews have their own format");
    t.noEffect({"sample.sample_start_step", "train.skip_first_sample", "train.force_first_sample"},
               "previews begin before the first step");
}

}  // namespace reelsmith::ai_toolkit
