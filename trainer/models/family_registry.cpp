#include "trainer/models/family_registry.h"

#include <fmt/ranges.h>

#include "trainer/base/text/strings.h"
#include "trainer/models/io/model_files.h"

namespace reelsmith {
namespace {

/// Without the prefixes that training programs put before a transformer's keys.
TensorFile openUnwrapped(const fs::path& place, const std::string& role) {
    TensorFile file = openWeights(place);
    file.rename([](std::string key) {
        return replaceAll(replaceAll(std::move(key), "_fsdp_wrapped_module.", ""),
                          "_checkpoint_wrapped_module.", "");
    });
    const bool isDistilled =
        file.narrowTo(role + ".") || file.narrowTo("generator.") || file.narrowTo("generator_ema.");
    if (isDistilled && role == "teacher") {
        throw BadInput(
            "{} is a distillation's checkpoint, which holds no teacher; give it as model.generator",
            file.path().string());
    }
    file.narrowTo("model.");
    file.narrowTo("diffusion_model.");
    applyStoredScales(file);
    return file;
}

}  // namespace

const FamilyRegistry& FamilyRegistry::builtIn() {
    static const FamilyRegistry registry({
#define FAMILY(name) &name::family(),
#include "trainer/models/spec/families.def"
#undef FAMILY
    });
    return registry;
}

std::string FamilyRegistry::noneOf(const std::function<std::string(const ModelFamily&)>& describe) const {
    std::set<std::string> names;
    for (const ModelFamily* family : families_) names.insert(describe(*family));
    return fmt::format("{} {}", names.size() == 1 ? "not" : "neither", fmt::join(names, " nor "));
}

std::string FamilyRegistry::noTransformer() const {
    return noneOf([](const ModelFamily& family) { return fmt::format("a {}", family.spec().name); }) +
           " transformer";
}

std::unique_ptr<VideoModel> FamilyRegistry::readConfig(const fs::path& place) const {
    const fs::path trimmed = place.has_filename() ? place : place.parent_path();
    std::optional<JsonFile> json;
    if (const auto file = findConfig(trimmed)) json.emplace(*file);
    const std::string className = json ? json->get<std::string>("_class_name", "") : "";
    for (const ModelFamily* family : families_) {
        if (!family->spec().hasClass(className)) continue;
        family->validateLayout(trimmed);
        return family->fromConfig(*json);
    }
    for (const ModelFamily* family : families_) family->validateLayout(trimmed);
    if (className.empty()) return nullptr;
    json->reject("_class_name", fmt::format("is {}, which is {}", className, noTransformer()));
}

std::unique_ptr<VideoModel> FamilyRegistry::readModel(const fs::path& place) const {
    if (auto model = readConfig(place)) return model;
    const fs::path beside = (fs::is_directory(place) ? place : place.parent_path()) / "config.json";
    int64_t heads = 0;
    if (fs::exists(beside)) {
        if (const JsonFile json(beside); json.has("num_heads")) heads = json.size("num_heads", 0);
    }
    const auto [family, file] = recognize(place, "generator");
    return family->fromWeights(file, heads);
}

FamilyRegistry::Recognized FamilyRegistry::recognize(const fs::path& place, const std::string& role) const {
    const TensorFile file = openUnwrapped(place, role);
    std::optional<Recognized> found;
    for (const ModelFamily* family : families_) {
        auto renamed = family->recognize(file);
        if (!renamed) continue;
        if (found) {
            throw BadInput("{} could hold a {} or a {} transformer", file.path().string(),
                           found->family->spec().name, family->spec().name);
        }
        found.emplace(family, std::move(*renamed));
    }
    if (found) return std::move(*found);
    throw BadInput("{} holds {}{}", file.path().string(), noTransformer(),
                   file.entries().empty() ? "" : ": its tensors are like " + file.entries().begin()->first);
}

TensorFile FamilyRegistry::openTransformer(const fs::path& place, const std::string& role) const {
    return recognize(place, role).file;
}

std::unique_ptr<TextEncoder> FamilyRegistry::openTextEncoder(const ModelFamily& family,
                                                             TextEncoderOptions options) const {
    if (options.maxTokens == 0) options.maxTokens = family.spec().textTokens;
    if (options.maxTokens < 2)
        throw BadInput("a prompt needs room for at least 2 tokens, not {}", options.maxTokens);
    // An original release has the text encoder among its other files.
    for (const ModelFamily* any : families_) {
        const fs::path original = any->spec().findOriginal(options.weights, "text_encoder");
        if (!original.empty()) options.weights = original;
    }
    const TensorFile file = openWeights(options.weights);
    const TextEncoderType& wanted = family.textEncoder();
    if (wanted.recognizes(file)) return wanted.open(file, options);
    for (const ModelFamily* other : families_) {
        if (!other->textEncoder().recognizes(file)) continue;
        throw BadInput("{} holds {}, but this model's text encoder is {}", file.path().string(),
                       other->textEncoder().name, wanted.name);
    }
    throw BadInput("{} holds no {} text encoder", file.path().string(), wanted.name);
}

void FamilyRegistry::validateVaeConfig(const fs::path& place) const {
    const auto file = findConfig(place);
    if (!file) return;
    const JsonFile json(*file);
    const auto className = json.get<std::string>("_class_name", "");
    for (const ModelFamily* family : families_) {
        if (family->vae().className == className) return family->vae().validateConfig(json);
    }
    if (className.empty()) return;
    const auto classOf = [](const ModelFamily& family) { return std::string(family.vae().className); };
    json.reject("_class_name", fmt::format("is {}, which is {}", className, noneOf(classOf)));
}

void FamilyRegistry::validateTextEncoderConfig(const fs::path& place) const {
    const auto file = findConfig(place);
    if (!file) return;
    const JsonFile json(*file);
    const auto modelType = json.get<std::string>("model_type", "");
    for (const ModelFamily* family : families_) {
        if (family->textEncoder().modelType == modelType) return family->textEncoder().validateConfig(json);
    }
    if (!json.has("architectures")) return;  // in an original release, the config is the transformer's
    const auto typeOf = [](const ModelFamily& family) { return std::string(family.textEncoder().modelType); };
    json.reject("model_type", fmt::format("is {}, which is {}", modelType, noneOf(typeOf)));
}

const ModelFamily* FamilyRegistry::familyOfKeys(const std::vector<std::string>& keys) const {
    std::vector<const ModelFamily*> fitting = families_;
    std::erase_if(fitting, [&](const ModelFamily* family) {
        return std::ranges::none_of(
            keys, [&](const std::string& key) { return key.starts_with(family->blockPrefix()); });
    });
    return fitting.size() == 1 ? fitting.front() : nullptr;
}

}  // namespace reelsmith
