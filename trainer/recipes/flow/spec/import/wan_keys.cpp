#include "trainer/recipes/flow/spec/import/wan_keys.h"

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/config/config.h"
#include "trainer/formats/pretrained/weight_names.h"

namespace reelsmith::wan_keys {
namespace {

bool isExpertFolder(const fs::path& path) {
    return path.filename() == highNoiseExpert.originalFolder ||
           path.filename() == lowNoiseExpert.originalFolder;
}

/// The name of one file of several, or of one that only its folder describes.
bool isPartOfFolder(const fs::path& path) {
    const std::string name = path.filename();
    return name.starts_with("diffusion_pytorch_model") &&
           (name.find("-of-") != std::string::npos || isExpertFolder(path.parent_path()));
}

/// An expert's file, or the folder of its shards.
std::string weightsOf(const fs::path& path) {
    return isPartOfFolder(path) ? path.parent_path() : path;
}

}  // namespace

TextList keys(const std::string& prefix, std::string_view names) {
    TextList all = split(names, ' ');
    for (std::string& name : all) name.insert(0, prefix);
    return all;
}

std::string formatNumber(double value) {
    return fmt::format("{:.6g}", value == 0 ? 0 : value);  // not -0
}

std::string pathOf(const ConfigConverter& t, const std::string& key) {
    if (t.foreign().program && t.text(key) == "true") t.reject(key, "it needs a value");  // as a switch reads
    std::string path = t.text(key);
    if (!exists(t.foreign().findPath(path))) path = replaceAll(path, "\\", "/");
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return path.starts_with('~') ? resolvePath(path, ".") : t.foreign().findPath(path);
}

bool exists(const std::string& path) {
    return !path.empty() && missingPathReason(resolvePath(path, ".")).empty();
}

int64_t wholeLatentFrames(int64_t frames) {
    return (frames - 1) / 4 * 4 + 1;
}

std::string precisionOf(const ConfigConverter& t, const std::string& key, const std::string& defaultValue) {
    const std::string name = asciiLower(t.text(key, defaultValue));
    if (name == "bf16" || name == "bfloat16") return "bf16";
    if (name == "fp16" || name == "float16" || name == "half") return "fp16";
    if (name == "fp32" || name == "float32" || name == "float" || name == "no") return "fp32";
    t.reject(key, fmt::format("expected bf16, fp16 or fp32, but found \"{}\"", name));
}

Expert expertNamedBy(const std::string& path) {
    const fs::path weights = weightsOf(path);
    return expertInName(isWeightsFileName(weights.filename()) ? weights.stem() : weights.filename());
}

std::string releaseOf(const std::string& path) {
    const fs::path weights = weightsOf(path);
    if (isExpertFolder(weights)) return weights.has_parent_path() ? weights.parent_path() : ".";
    return weights == path ? "" : weights;
}

void translateTransformer(ConfigConverter& t, const std::string& key) {
    t.derive({key}, "model.path", weightsOf(pathOf(t, key)));
}

void translateExperts(ConfigConverter& t, const std::string& highKey, const std::string& lowKey) {
    const std::string high = pathOf(t, highKey);
    const std::string low = pathOf(t, lowKey);
    const std::string release = releaseOf(high.empty() ? low : high);
    if (!release.empty() && (low.empty() || releaseOf(low) == release)) {
        t.derive({highKey, lowKey}, "model.path", release, "the release, which has both experts");
    } else {
        const std::string why = "previews need both experts";
        if (high.empty()) t.ask("model.path", "give the high-noise expert's file; " + why);
        if (low.empty()) t.ask("model.low_noise", "give the low-noise expert's file; " + why);
        if (!high.empty()) t.derive({highKey}, "model.path", weightsOf(high));
        if (!low.empty()) t.derive({lowKey}, "model.low_noise", weightsOf(low));
    }
    if (high.empty() || low.empty()) {
        t.derive({highKey, lowKey}, "model.experts", low.empty() ? "high_noise" : "low_noise");
    } else {
        t.derive({highKey}, "model.experts", "both", "each gets its own adapter and half of the steps");
    }
}

void translateStart(ConfigConverter& t, const std::string& key) {
    if (!t.isOn(key)) return t.noEffect({key}, "it is empty");
    const std::string path = pathOf(t, key);
    const auto entry = t.entries().find("model.experts");
    const std::string experts = entry == t.entries().end() ? "" : std::get<std::string>(entry->second);
    const Expert named = experts == "both" ? expertNamedBy(path) : Expert::Unknown;
    if (experts != "low_noise" && named != Expert::LowNoise) t.derive({key}, "model.lora_start", path);
    if (experts == "low_noise" || (experts == "both" && named != Expert::HighNoise))
        t.derive({key}, "model.lora_start_low_noise", path);
}

Expert NoiseRange::expert() const {
    if (min > 0 && max == 1) return Expert::HighNoise;
    return max < 1 && min == 0 ? Expert::LowNoise : Expert::Unknown;
}

void translateRange(ConfigConverter& t, const NoiseRange& range) {
    if (range.min >= range.max)
        t.reject(t.firstGiven({range.minKey, range.maxKey}), "the range of timesteps is empty");
    t.derive({range.minKey}, "diffusion.min_sigma", formatNumber(range.min));
    t.derive({range.maxKey}, "diffusion.max_sigma", formatNumber(range.max));
}

void translateOneExpert(ConfigConverter& t, const std::string& key, const NoiseRange& range,
                        double boundary) {
    Expert expert = expertNamedBy(pathOf(t, key));
    if (expert == Expert::Unknown) expert = range.expert();
    if (expert == Expert::Unknown) {
        t.reject(key, fmt::format("neither its name nor the timesteps say which expert it is; set {} for the "
                                  "high-noise one, or {} for the low-noise one",
                                  range.minKey, range.maxKey));
    }
    const bool isHigh = expert == Expert::HighNoise;
    const std::string levels = fmt::format("the {}-noise expert takes the levels {} {}",
                                           isHigh ? "high" : "low", isHigh ? "from" : "below", boundary);
    if (isHigh ? range.max <= boundary : range.min >= boundary)
        t.reject(isHigh ? range.maxKey : range.minKey,
                 fmt::format("{} is one expert, and the timesteps are the other's: {}", key, levels));
    if (isHigh ? range.min < boundary : range.max > boundary) {
        t.unsupported(
            isHigh ? range.minKey : range.maxKey,
            fmt::format("the range is {} to {}, but {} and trains on no others; model.boundary moves that",
                        range.min, range.max, levels));
    }
    translateExperts(t, isHigh ? key : "", isHigh ? "" : key);
}

void translatePictures(ConfigConverter& t, const std::string& to, const FromKeys<TextList>& pictures,
                       size_t prompts) {
    if (pictures.value.empty()) return;
    if (pictures.value.size() != prompts) {
        for (const std::string& key : pictures.keys)
            t.unsupported(key, to + " takes a picture for every prompt, or for none");
        return;
    }
    t.derive(pictures.keys, to, pictures.value);
    const auto missing =
        std::ranges::find_if_not(pictures.value, [](const std::string& path) { return exists(path); });
    if (missing != pictures.value.end()) t.ask(to, *missing + " was not found");
}

}  // namespace reelsmith::wan_keys
