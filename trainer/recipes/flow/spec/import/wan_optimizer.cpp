// The optimizers that Wan's trainers name, and the arguments of their constructors.

#include <algorithm>
#include <array>

#include "trainer/base/text/strings.h"
#include "trainer/recipes/flow/spec/import/wan_keys.h"

namespace reelsmith::wan_keys {
namespace {

struct KnownOptimizer {
    std::string_view name;  // lower case, without its module
    std::string_view kind;
    std::string_view weightDecay;
};

constexpr std::array knownOptimizers{
    KnownOptimizer{"adamw", "adamw", "0.01"},
    KnownOptimizer{"adamw_optimi", "adamw", "0.01"},
    KnownOptimizer{"offload", "adamw", "0.01"},
    KnownOptimizer{"adam", "adamw", "0"},
    KnownOptimizer{"adamw8bit", "adamw8bit", "0.01"},
    KnownOptimizer{"adamw8bitkahan", "adamw8bit", "0.01"},
    KnownOptimizer{"pagedadamw8bit", "adamw8bit", "0.01"},
    KnownOptimizer{"adamw8", "adamw8bit", "0"},
    KnownOptimizer{"adam8", "adamw8bit", "0"},
    KnownOptimizer{"adam8bit", "adamw8bit", "0"},
    KnownOptimizer{"prodigy", "prodigy", "0"},
    KnownOptimizer{"prodigy8bit", "prodigy", "0"},
    KnownOptimizer{"adafactor", "adafactor", "0"},
};

void translateMoments(ConfigConverter& t, const OptimizerKeys& names, bool isOptimi) {
    const std::string key = names.arguments + "betas";
    const TextList betas = t.list(key, {"0.9", isOptimi ? "0.99" : "0.999"});
    if (betas.size() != 2) t.reject(key, "expected two numbers");
    t.derive({key}, "optimizer.beta1", betas[0]);
    t.derive({key}, "optimizer.beta2", betas[1]);
    t.rename(names.arguments + "eps", "optimizer.epsilon", isOptimi ? "1e-6" : names.epsilon);
    t.expectOff(keys(names.arguments, "amsgrad stabilize"), "AdamW has no such option here");
    t.noEffect(keys(names.arguments, "fused foreach min_8bit_size block_wise is_paged"),
               "it changes only speed or memory");
    t.noEffect({names.arguments + "kahan_sum"}, "trained weights are kept in fp32");
}

void translateProdigy(ConfigConverter& t, const std::string& arguments) {
    for (const std::string name : {"d_coef", "d0", "safeguard_warmup"})
        t.rename(arguments + name, "optimizer." + name);
    t.rename(t.firstGiven(keys(arguments, "use_bias_correction bias_correction")),
             "optimizer.bias_correction");
    for (const std::string& key : keys(arguments, "decouple weight_decouple")) t.expect(key, "true");
    t.expect(arguments + "slice_p", "1");
    t.expect(arguments + "growth_rate", "inf");
    t.expectOff(keys(arguments, "beta3 fixed_decay"), "Prodigy has no such option here");
}

void translateAdafactor(ConfigConverter& t, const OptimizerKeys& names) {
    for (const std::string& key : keys(names.arguments, "relative_step scale_parameter"))
        t.expect(key, "false", names.hasRelativeStep ? "true" : "false");
    t.expect(names.arguments + "warmup_init", "false");
    t.expect(names.arguments + "clip_threshold", "1");
    t.expect(names.arguments + "decay_rate", "-0.8");
    t.expect(names.arguments + "eps", TextList{"1e-30", "1e-3"});
    t.expectOff(keys(names.arguments, "beta1 betas"), "Adafactor keeps no first moment here");
}

}  // namespace

std::string translateOptimizer(ConfigConverter& t, const OptimizerKeys& names) {
    const std::string given = t.text(names.type, "adamw");
    const std::string name = asciiLower(given.substr(given.rfind('.') + 1));
    const auto* known = std::ranges::find(knownOptimizers, name, &KnownOptimizer::name);
    if (known == knownOptimizers.end()) {
        // These come with a rate near 1, at which AdamW would diverge.
        const bool findsRate = name.starts_with("dadapt") || name.starts_with("prodigy");
        const char* kind = findsRate ? "prodigy" : "adamw";
        t.derive({}, "optimizer.kind", kind);
        t.unsupported(names.type,
                      fmt::format("there is no {}, so {} takes its place; check optimizer.lr", given, kind));
        t.rename(names.arguments + "weight_decay", "optimizer.weight_decay");
        for (const ImportNote& note : t.notes()) {
            if (note.kind == ImportNote::Kind::Unknown && note.key.starts_with(names.arguments))
                t.unsupported(note.key, "it is an option of " + given);
        }
        return kind;
    }
    std::string kind(known->kind);
    t.derive({names.type}, "optimizer.kind", kind);
    t.rename(names.arguments + "weight_decay", "optimizer.weight_decay", std::string(known->weightDecay));
    if (name.starts_with("adam") && !name.starts_with("adamw") && t.isOn(names.arguments + "weight_decay"))
        t.unsupported(names.type, "weight decay is always decoupled, as in AdamW");
    if (kind == "adafactor") {
        translateAdafactor(t, names);
    } else {
        translateMoments(t, names, name == "adamw_optimi");
    }
    if (kind == "prodigy") translateProdigy(t, names.arguments);
    return kind;
}

}  // namespace reelsmith::wan_keys
