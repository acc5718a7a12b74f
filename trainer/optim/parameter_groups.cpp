#include "trainer/optim/parameter_groups.h"

#include <cmath>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

class Patterns {
public:
    Patterns(const Config& config, std::string_view key, const TextList& patterns, const TextList& names) {
        for (const std::string& text : patterns) {
            const std::string& pattern = patterns_.emplace_back(trimmed(text));
            if (!pattern.empty() &&
                std::ranges::any_of(names, [&](const auto& name) { return matchesPattern(pattern, name); }))
                continue;
            config.reject(key, fmt::format("\"{}\" matches no tensor that may train; their names are like {}",
                                           pattern, names.at(names.size() / 2)));
        }
    }

    /// The index of the first that matches.
    std::optional<size_t> find(const std::string& name) const {
        for (size_t i = 0; i < patterns_.size(); ++i) {
            if (matchesPattern(patterns_[i], name)) return i;
        }
        return std::nullopt;
    }

private:
    TextList patterns_;
};

/// A recipe's default lists name the tensors of a full fine-tuning, and so say nothing about a LoRA.
TextList listOf(const Config& config, std::string_view key, bool isLora) {
    return isLora && config.hasDefaultValue(key) ? TextList() : config.list(key);
}

std::pair<TextList, std::vector<double>> readRatios(const Config& config, bool isLora) {
    constexpr auto key = "optimizer.lr_ratios";
    TextList patterns;
    std::vector<double> ratios;
    for (const std::string& line : listOf(config, key, isLora)) {
        const size_t equals = line.rfind('=');
        if (equals == std::string::npos)
            config.reject(key, fmt::format("expected PATTERN = RATIO, but found \"{}\"", line));
        patterns.push_back(line.substr(0, equals));
        ratios.push_back(config.blame(key, [&] {
            return std::get<double>(Setting{.type = SettingType::Real}.parse(line.substr(equals + 1)));
        }));
        if (ratios.back() == 0)
            config.reject(key,
                          fmt::format("\"{}\" would not train; list it in optimizer.freeze instead", line));
    }
    return {patterns, ratios};
}

}  // namespace

std::map<std::string, TrainableParams> groupParameters(
    const Config& config, const std::map<std::string, const ParameterSet*>& networks) {
    TextList names;
    bool isLora = false;
    for (const auto& [network, parameters] : networks) {
        isLora = isLora || parameters->lora.rank > 0;
        for (const auto& entry : parameters->shapes()) {
            if (parameters->isTrainable(entry.first)) names.push_back(network + "." + entry.first);
        }
    }
    const auto read = [&](std::string_view key) {
        return Patterns(config, key, listOf(config, key, isLora), names);
    };
    const bool trainsAll = listOf(config, "optimizer.train_only", isLora).empty();
    const Patterns trainOnly = read("optimizer.train_only");
    const Patterns frozen = read("optimizer.freeze");
    const Patterns noDecay = read("optimizer.no_decay");
    const auto [ratioPatterns, ratios] = readRatios(config, isLora);
    const Patterns withRatio(config, "optimizer.lr_ratios", ratioPatterns, names);
    const double layerDecay = config.real("optimizer.layer_decay");
    const bool decays1d = config.flag("optimizer.decay_1d");
    const auto loraPlus = config.valueOr<double>("optimizer.lora_plus", 1);

    std::map<std::string, TrainableParams> result;
    for (const auto& [network, parameters] : networks) {
        for (const auto& [key, shape] : parameters->shapes()) {
            const std::string name = fmt::format("{}.{}", network, key);
            if (!parameters->isTrainable(key) || (!trainsAll && !trainOnly.find(name)) || frozen.find(name))
                continue;
            const auto rule = withRatio.find(name);
            result[network][key] = {.lrRatio = (rule ? ratios[*rule] : 1) *
                                               (key.ends_with(loraB) ? loraPlus : 1) *
                                               std::pow(layerDecay, parameters->layout.layersAfter(key)),
                                    .useWeightDecay = !noDecay.find(name) && (shape.size() > 1 || decays1d)};
        }
    }
    if (result.empty()) config.reject("optimizer.freeze", "leaves nothing to train");
    return result;
}

}  // namespace reelsmith
