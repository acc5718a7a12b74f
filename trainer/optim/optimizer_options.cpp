#include "trainer/optim/optimizer_options.h"

#include "trainer/optim/adafactor.h"

namespace reelsmith {

OptimizerOptions OptimizerOptions::from(const Config& config) {
    OptimizerOptions options{.adamW = AdamWOptions::from(config), .prodigy = ProdigyOptions::from(config)};
    if (config.text("optimizer.kind") == "prodigy") options.kind = Kind::Prodigy;
    if (config.text("optimizer.kind") == "adafactor") options.kind = Kind::Adafactor;
    return options;
}

int64_t OptimizerOptions::stateBytes(const Shape& shape) const {
    if (kind == Kind::AdamW) return adamW.stateBytes(c10::multiply_integers(shape));
    if (kind == Kind::Prodigy) return 4 * Prodigy::tensorsPerParameter * c10::multiply_integers(shape);
    int64_t bytes = 0;
    for (const auto& moment : Adafactor::momentShapes(shape))
        bytes += 4 * c10::multiply_integers(moment.second);
    return bytes;
}

int64_t OptimizerOptions::stateTensors(const Shape& shape) const {
    if (kind == Kind::AdamW) return adamW.quantizes(c10::multiply_integers(shape)) ? 5 : 3;
    return kind == Kind::Prodigy ? Prodigy::tensorsPerParameter
                                 : 1 + std::ssize(Adafactor::momentShapes(shape));
}

std::unique_ptr<Optimizer> makeOptimizer(const std::vector<Optimizer::Member>& members,
                                         const OptimizerOptions& options,
                                         Prodigy::SumOverShards sumOverShards) {
    if (options.kind == OptimizerOptions::Kind::Prodigy)
        return std::make_unique<Prodigy>(members, options.prodigy, std::move(sumOverShards));
    if (options.kind == OptimizerOptions::Kind::Adafactor) return std::make_unique<Adafactor>(members);
    return std::make_unique<AdamW>(members, options.adamW);
}

void checkOptimizerSettings(const Config& config, const std::string& section, bool isSharded, Log& log) {
    using Kind = OptimizerOptions::Kind;
    const OptimizerOptions options = OptimizerOptions::from(config);
    const std::string& name = config.text("optimizer.kind");
    constexpr double minProdigyRate = 0.1;
    if (const double rate = config.real(section + ".lr");
        options.kind == Kind::Prodigy && rate < minProdigyRate) {
        config.reject(
            section + ".lr",
            fmt::format("is {}, but under Prodigy it multiplies the rate that Prodigy finds, so next to "
                        "nothing would be learnt; set it to 1, and use optimizer.d_coef to go slower",
                        rate));
    }
    if (isSharded && !options.canShard()) {
        config.reject("optimizer.kind",
                      fmt::format("{} needs whole rows and columns, which parallel.strategy {} divides among "
                                  "the ranks; set that to ddp, or choose another optimizer",
                                  name, config.text("parallel.strategy")));
    }

    const auto warnOfChanged = [&](const TextList& keys, const std::string& reason) {
        for (const std::string& key : keys) {
            if (config.has(key) && !config.hasDefaultValue(key))
                log.warn(fmt::format("{} has no effect {}", key, reason));
        }
    };
    if (options.kind == Kind::Adafactor)
        warnOfChanged({section + ".beta1", section + ".beta2", section + ".epsilon"}, "on " + name);
    if (options.kind != Kind::Prodigy) {
        warnOfChanged({section + ".d_coef", section + ".d0", section + ".safeguard_warmup",
                       section + ".bias_correction"},
                      "on " + name + ", as it is Prodigy's");
    }
    if (config.valueOr<int64_t>("model.lora_rank") == 0)
        warnOfChanged({section + ".lora_plus"}, "while model.lora_rank is 0");
}

}  // namespace reelsmith
