#include "trainer/recipes/common/lora/header_alpha.h"

#include <cmath>
#include <regex>

#include "trainer/base/text/strings.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/weights/files/metadata.h"
#include "trainer/weights/lora_files.h"

namespace reelsmith {
namespace {

constexpr auto diffusersKey = "lora_adapter_metadata";
constexpr auto peftConfigName = "adapter_config.json";

/// Null for what is not JSON.
nlohmann::json parsedOrNull(const std::string& text) try {
    return parseJson(text);
} catch (const nlohmann::json::exception&) {
    return nullptr;
}

bool endsWithLayer(const std::string& name, const std::string& suffix) {
    return ("." + name).ends_with("." + suffix);
}

/// As PEFT's get_pattern_key(): `pattern` is a regular expression for the last parts of a layer's name.
/// Throws std::regex_error.
bool matchesPeftPattern(const std::string& pattern, const std::string& name) {
    if (pattern.find_first_of("\\^$*+?()[]{}|") == std::string::npos) return endsWithLayer(name, pattern);
    // A pattern comes from a stranger's file, so neither its stack nor its time may be unbounded.
    constexpr size_t longestPattern = 1024;
    if (pattern.size() > longestPattern) throw std::regex_error(std::regex_constants::error_complexity);
    return std::regex_match(name, std::regex(fmt::format(R"((.*\.)?({}))", pattern),
                                             std::regex::ECMAScript | std::regex_constants::__polynomial));
}

}  // namespace

HeaderAlpha::HeaderAlpha(const Config& config, const TensorFile& file, const LoraModel& model, Use use,
                         Log& log)
    : setting_(use == Use::Preview ? Value("auto") : config.value("model.lora_file_alpha")),
      file_(&file),
      model_(&model),
      use_(use),
      log_(&log) {}

double HeaderAlpha::scale(const std::string& layer, int64_t rank) {
    const auto size = static_cast<double>(rank);
    if (const auto* alpha = std::get_if<double>(&setting_)) return *alpha / size;
    const std::string& mode = std::get<std::string>(setting_);
    if (mode == "rank") return 1;
    if (!std::exchange(isRead_, true)) readStatements(rank);

    TextList names{toDiffusersMotionKey(layer), model_->originalLayer(layer), layer};
    for (std::string& name : names) name.pop_back();
    if (const auto alpha = mode == "auto" ? layerAlpha(names) : std::nullopt) return *alpha / size;
    std::optional<double> agreed;
    for (const Statement& statement : statements_) {
        double alpha = statement.alpha;
        for (const auto& [pattern, own] : statement.alphaPattern) {
            if (mode == "legacy") {  // the last plain suffix
                if (endsWithLayer(names.front(), pattern)) alpha = own;
                continue;
            }
            try {
                if (std::ranges::none_of(names, std::bind_front(matchesPeftPattern, pattern))) continue;
            } catch (const std::regex_error&) {
                reject(fmt::format("its {} has the alpha_pattern \"{:.80}\", which cannot be read",
                                   statement.place, pattern));
            }
            alpha = own;
            break;
        }
        const double stated = alpha / (statement.useRslora ? std::sqrt(size) : size);
        if (agreed && std::abs(stated - *agreed) > 1e-6 * std::abs(stated)) {
            reject(fmt::format("it contradicts itself: the alpha of {} is {:g} by its {}, and {:g} by its {}",
                               names.front(), *agreed * size, statements_.front().place, stated * size,
                               statement.place));
        }
        agreed = agreed.value_or(stated);
    }
    return agreed.value_or(1);
}

void HeaderAlpha::readStatements(int64_t firstRank) {
    metadata_ = weightsMetadata(file_->path());
    const fs::path peftConfig = file_->path().parent_path() / peftConfigName;
    const bool hasPeftConfig = file_->path().stem() == "adapter_model" && fs::exists(peftConfig);
    const std::string fileName = file_->path().filename();
    const TextList numberKeys{"alpha", "lora_alpha", "network_alpha", model_->prefix + "lora_alpha"};
    const auto has = [&](const std::string& key) { return metadata_.contains(key); };

    if (setting_ == Value("legacy")) {
        if (use_ == Use::Start && has(diffusersKey)) {
            addConfig(diffusersKey, parsedOrNull(metadata_.at(diffusersKey)));
        } else if (use_ == Use::Start && hasPeftConfig) {
            addConfig(peftConfigName, JsonFile(peftConfig).root());
        } else if (hasPeftConfig || has(diffusersKey) || has("lora_config") ||
                   std::ranges::any_of(numberKeys, has)) {
            log_->warn(
                fmt::format("the alpha in the header of {} is not applied, as model.lora_file_alpha "
                            "is legacy; set that to auto in a new run",
                            fileName));
        }
        return;
    }

    for (const char* key : {diffusersKey, "lora_config"}) {
        if (has(key)) addConfig(key, parsedOrNull(metadata_.at(key)));
    }
    if (hasPeftConfig) addConfig(peftConfigName, JsonFile(peftConfig).root());
    for (const std::string& key : numberKeys) addNumber(key);
    if (!statements_.empty()) return;

    if (!hasPeftConfig && fs::exists(peftConfig)) {
        log_->warn(fmt::format(
            "the {} beside {} is not read; if it is this file's, call the file adapter_model{}, "
            "or {}",
            peftConfigName, fileName, file_->path().extension().string(), remedy("its lora_alpha")));
    }
    // kohya's trainers write alpha tensors too. musubi's converter multiplies them in, and keeps the header.
    if (has("ss_network_alpha")) {
        const nlohmann::json alpha = parsedOrNull(metadata_.at("ss_network_alpha"));
        const nlohmann::json rank =
            has("ss_network_dim") ? parsedOrNull(metadata_.at("ss_network_dim")) : nlohmann::json(firstRank);
        if (alpha.is_number() && alpha != rank) {
            log_->warn(
                fmt::format("{} has no alpha tensors, so its ss_network_alpha of {} is taken to be "
                            "multiplied in already; if it is not, {}",
                            fileName, alpha.dump(), remedy("it")));
        }
    }
}

void HeaderAlpha::addConfig(const std::string& place, const nlohmann::json& json) {
    if (!json.is_object()) reject("it has a damaged " + place);
    const JsonFile config(file_->path(), json);
    const bool isLegacy = setting_ == Value("legacy");
    // diffusers puts the name of the network before each field.
    const std::string prefix = config.has(model_->prefix + "lora_alpha") ? model_->prefix : "";
    const std::string key = config.has(prefix + "lora_alpha") || isLegacy ? prefix + "lora_alpha" : "alpha";
    if (!config.has(key)) return;
    statements_.push_back(
        {.place = place,
         .alpha =
             isLegacy ? config.get<double>(key) : number(fmt::format("{} in {}", key, place), json.at(key)),
         .alphaPattern = config.get<std::map<std::string, double>>(prefix + "alpha_pattern", {}),
         .useRslora = config.get(prefix + "use_rslora", false)});
    if (isLegacy || !json.value(prefix + "rank_pattern", nlohmann::json()).empty()) return;
    for (const std::string& rank : {prefix + "r", prefix + "rank"}) {
        if (config.has(rank)) expectRank(place, number(fmt::format("{} in {}", rank, place), json.at(rank)));
    }
}

void HeaderAlpha::addNumber(const std::string& key) {
    if (!metadata_.contains(key)) return;
    const double alpha = number(key, metadata_.at(key));
    // Beside a config, it only repeats the alpha that the config's patterns start from.
    if (std::ranges::count(statements_, alpha, &Statement::alpha) > 0) return;
    statements_.push_back(
        {.place = key,
         .alpha = alpha,
         .useRslora = metadata_.contains("use_rslora") && asciiLower(metadata_.at("use_rslora")) == "true"});
}

double HeaderAlpha::number(const std::string& place, const nlohmann::json& value) const {
    const nlohmann::json parsed = value.is_string() ? parsedOrNull(value.get<std::string>()) : value;
    if (parsed.is_number() && std::isfinite(parsed.get<double>()) && parsed.get<double>() > 0)
        return parsed.get<double>();
    reject(fmt::format("its {} is {:.80}, which is not a positive number", place, dumpJson(value)));
}

/// A header that has been left from before the file was resized says nothing of its tensors.
void HeaderAlpha::expectRank(const std::string& place, double rank) const {
    const auto hasRank = [&](const auto& entry) {
        const Shape& shape = entry.second.shape;
        return toPeftKey(entry.first).find(".lora_A.") != std::string::npos && !shape.empty() &&
               static_cast<double>(shape.front()) == rank;
    };
    if (std::ranges::none_of(file_->entries(), hasRank))
        reject(fmt::format("its {} gives an alpha for rank {:g}, which none of its layers has", place, rank));
}

/// A PyTorch file may have a plain number in the place of a layer's alpha tensor.
std::optional<double> HeaderAlpha::layerAlpha(const TextList& names) const {
    for (const auto& [key, text] : metadata_) {
        if (!key.ends_with(".alpha")) continue;
        const std::string flat =
            "_" + replaceAll(replaceAll(toPeftKey(key), ".to_out.alpha", ".to_out.0.alpha"), ".", "_");
        const auto isOf = [&](const std::string& name) {
            return flat.ends_with(fmt::format("_{}_alpha", replaceAll(name, ".", "_")));
        };
        if (std::ranges::any_of(names, isOf)) return number(key, text);
    }
    return std::nullopt;
}

std::string HeaderAlpha::remedy(const std::string& alpha) const {
    return use_ == Use::Preview ? fmt::format("multiply its strength by {} over the rank", alpha)
                                : "set model.lora_file_alpha to " + alpha;
}

void HeaderAlpha::reject(const std::string& reason) const {
    if (use_ == Use::Preview)
        throw BadInput("cannot tell the strength of {}: {}", file_->path().string(), reason);
    throw BadInput(
        "cannot tell the strength of {}: {}. Set model.lora_file_alpha to the alpha that it was "
        "trained with, or to rank if that has been multiplied in",
        file_->path().string(), reason);
}

}  // namespace reelsmith
