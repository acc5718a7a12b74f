#include "trainer/recipes/common/video/downloads.h"

#include "trainer/models/io/model_files.h"
#include "trainer/models/text/gemma2.h"
#include "trainer/models/text/umt5.h"
#include "trainer/models/transformer_files.h"
#include "trainer/recipes/common/video/components.h"

namespace reelsmith {
namespace {

/// A part in its own setting, or else in the model's folder.
void planPart(const Config& config, DownloadPlan& plan, const std::string& section, const std::string& part,
              void (*judge)(const fs::path&)) {
    const std::string key = section + "." + part;
    if (const std::string& given = config.text(key); !given.empty()) {
        plan.add(key, wantedAs(part, given), judge);
    } else {
        plan.add(section + ".path", DownloadFilter::part(part),
                 [=](const fs::path& root) { judge(root / part); });
    }
}

void judgeVideoCodec(const fs::path& place) {
    if (const auto file = findConfig(place)) WanVaeConfig::read(file->parent_path());
}

void judgeTextEncoder(const fs::path& place) {
    const auto file = findConfig(place);
    if (!file) return;
    const JsonFile json(*file);
    const auto type = json.get<std::string>("model_type", "");
    if (type == "umt5") {
        Umt5Config::read(json);
    } else if (type == "gemma2") {
        Gemma2Config::read(json);
    } else if (json.has("architectures")) {  // in Wan's release, the config is the transformer's
        json.reject("model_type", fmt::format("is {}, which is neither umt5 nor gemma2", type));
    }
}

}  // namespace

std::optional<TransformerSizes> planTransformer(const Config& config, DownloadPlan& plan,
                                                const std::string& key, bool withWeights) {
    const fs::path place = plan.add(key, DownloadFilter::configs());
    if (place.empty()) return std::nullopt;
    const auto sizes = config.blame(key, [&] { return readTransformerConfig(transformerIn(place)); });
    if (withWeights || !sizes) plan.add(key, DownloadFilter::part("transformer"));
    return sizes;
}

void planVideoCodec(const Config& config, DownloadPlan& plan) {
    planPart(config, plan, "model", "vae", judgeVideoCodec);
}

void planTextEncoder(const Config& config, DownloadPlan& plan, const std::string& section) {
    planPart(config, plan, section, "text_encoder", judgeTextEncoder);
    planPart(config, plan, section, "tokenizer", [](const fs::path&) {});
    // Without a pipeline, the tokenizer is the one beside the text encoder.
    const fs::path root = plan.add(section + ".path", DownloadFilter::configs());
    if (config.text(section + ".tokenizer").empty() && !fs::exists(root / "model_index.json"))
        plan.add(section + ".text_encoder", DownloadFilter::part("tokenizer"));
}

}  // namespace reelsmith
