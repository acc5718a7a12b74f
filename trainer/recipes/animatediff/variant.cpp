#include "trainer/recipes/animatediff/variant.h"

#include "trainer/base/text/strings.h"
#include "trainer/recipes/common/stable_diffusion/motion_base.h"

namespace reelsmith::animatediff {
namespace {

struct Variant {
    std::string_view name;
    bool middle;
    bool pooled;
    int64_t positions;
};
constexpr std::array variants{Variant{"v1", false, true, 24}, Variant{"v2", true, false, 32},
                              Variant{"v3", false, false, 32}};

std::optional<int64_t> unlessAuto(const Config& config, std::string_view key) {
    const auto* number = std::get_if<int64_t>(&config.value(key));
    return number == nullptr ? std::nullopt : std::optional(*number);
}

/// A flag of the architecture, from its own setting or else from model.variant. Empty if both are auto.
struct VariantChoice {
    std::string_view key;
    std::optional<bool> value;

    VariantChoice(const Config& config, std::string_view ownKey, std::string_view trueValue,
                  bool Variant::* member)
        : key(ownKey) {
        if (config.text(ownKey) != "auto") {
            value = config.text(ownKey) == trueValue;
        } else if (const auto* named =
                       std::ranges::find(variants, config.text("model.variant"), &Variant::name);
                   named != variants.end()) {
            key = "model.variant";
            value = named->*member;
        }
    }
};

/// The settings of the motion modules' architecture. What is empty was left at auto.
struct VariantOptions {
    VariantChoice middle;
    VariantChoice pooled;
    std::optional<int64_t> heads;
    std::optional<int64_t> blocks;
    std::optional<int64_t> positions;
    int64_t defaultPositions;
    int64_t frames;

    static VariantOptions from(const Config& config) {
        return {.middle = {config, "model.mid_module", "true", &Variant::middle},
                .pooled = {config, "model.resnet_norm", "pooled", &Variant::pooled},
                .heads = unlessAuto(config, "model.motion_heads"),
                .blocks = unlessAuto(config, "model.motion_blocks"),
                .positions = unlessAuto(config, "model.positions"),
                .defaultPositions =
                    (config.text("model.variant") == "v1" ? variants.front() : variants.back()).positions,
                .frames = config.integer("data.frames")};
    }
};

std::string_view describeNorms(bool pooled) {
    return pooled ? "pooled" : "per-frame";
}

void checkAgainstStored(const VariantChoice& middle, const VariantChoice& pooled,
                        const MotionModuleInfo& stored, const Config& config, Log& log) {
    if (middle.value && middle.value != stored.middle) {
        config.reject(middle.key,
                      stored.middle ? "has no mid module, but the stored motion modules have one, as v2 does"
                                    : "has a mid module, but the stored motion modules have none");
    }
    if (!pooled.value && !stored.pooled) {
        config.reject("model.variant",
                      "cannot be recognised from the motion modules, which have neither a mid module nor a "
                      "table of 24 or 32 "
                      "positions. Set v1 if they were trained with pooled resnet norms "
                      "(use_inflated_groupnorm: false), or else v3");
    }
    if (stored.mayBeConvertedV1) {
        if (!pooled.value)
            log.warn(
                "the adapter is taken for v3, but v1 looks the same once converted for diffusers; set "
                "model.variant to be sure");
    } else if (pooled.value && stored.pooled && pooled.value != stored.pooled) {
        log.warn(fmt::format("{} asks for {} resnet norms, but the motion modules were trained with {} ones",
                             pooled.key, describeNorms(*pooled.value), describeNorms(*stored.pooled)));
    }
}

std::string describe(const UNetMotionConfig& unet, const MotionOptions& motion) {
    const auto* match = std::ranges::find_if(variants, [&](const Variant& variant) {
        return variant.middle == unet.useMotionMidBlock && variant.pooled == unet.norm.pooled;
    });
    return fmt::format("{}{} mid module, {} resnet norms and {}",
                       match == variants.end() ? "" : fmt::format("{}, with ", match->name),
                       unet.useMotionMidBlock ? "a" : "no", describeNorms(unet.norm.pooled),
                       pluralize(motion.positions, "position"));
}

}  // namespace

UNetMotionConfig withMotion(UNetMotionConfig base, const Config& config,
                            const std::optional<MotionModuleInfo>& stored, Log& log) {
    const VariantOptions options = VariantOptions::from(config);
    if (stored) {
        checkMotionModuleBase(base, *stored, config);
        checkAgainstStored(options.middle, options.pooled, *stored, config, log);
    }

    const MotionModuleInfo detected = stored.value_or(MotionModuleInfo{});
    base.useMotionMidBlock = options.middle.value.value_or(detected.middle);
    base.norm.pooled = options.pooled.value.value_or(detected.pooled.value_or(false));
    const MotionOptions motion{
        .heads = options.heads.value_or(detected.heads.value_or(MotionOptions().heads)),
        .blocks = options.blocks.value_or(detected.blocks),
        .positions = options.positions.value_or(detected.positions.value_or(options.defaultPositions))};

    if (stored && motion.blocks != detected.blocks)
        config.reject("model.motion_blocks", fmt::format("is {}, but the stored motion modules have {}",
                                                         motion.blocks, detected.blocks));
    if (detected.heads && motion.heads != detected.heads)
        config.reject("model.motion_heads", fmt::format("is {}, but the stored motion modules have {}",
                                                        motion.heads, *detected.heads));
    for (const int64_t width : base.widths) {
        if (width % motion.heads != 0)
            config.reject(
                "model.motion_heads",
                fmt::format("{} heads do not divide the base model's width of {}", motion.heads, width));
    }
    if (options.frames > motion.positions) {
        config.reject("data.frames",
                      fmt::format("is {}, but the motion modules have {}; lower it, or raise model.positions",
                                  options.frames, pluralize(motion.positions, "position")));
    }
    log.info(fmt::format("{} motion modules: {}{}", stored ? "Stored" : "New", describe(base, motion),
                         detected.positions.value_or(motion.positions) < motion.positions
                             ? fmt::format(", stretched from {}", detected.positions.value_or(0))
                             : ""));
    base.motion = motion;
    return base;
}

}  // namespace reelsmith::animatediff
