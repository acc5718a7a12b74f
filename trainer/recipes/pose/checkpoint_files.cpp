#include "trainer/recipes/pose/checkpoint_files.h"

#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/hub/hub.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/pose/trained_settings.h"
#include "trainer/run/checkpoint/checkpoint_choice.h"
#include "trainer/weights/files/torch_writer.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::pose {
namespace {

/// By the name of their network.
using Parts = std::map<std::string, TensorFile>;

bool holds(const TensorFile& file, const NameFilter& chosen) {
    return std::ranges::any_of(file.entries(), [&](const auto& entry) { return chosen(entry.first); });
}

void drop(TensorFile& file, const NameFilter& chosen) {
    file.rename([&](const std::string& name) { return chosen(name) ? "" : name; });
}

Parts partsOfFile(const TensorFile& whole, const std::vector<Network>& networks) {
    Parts parts;
    TensorFile rest = whole;
    for (const Network& network : networks) {
        const std::string prefix = network.name + ".";
        TensorFile part = whole;
        part.rename([&](const std::string& name) {
            return name.starts_with(prefix) ? name.substr(prefix.size()) : "";
        });
        parts.emplace(network.name, std::move(part));
        drop(rest, [&](const std::string& name) { return name.starts_with(prefix); });
    }
    if (!rest.entries().empty()) {
        throw BadInput(
            "{} is not a RealisDance checkpoint: {} is under none of unet_ref, unet_main, pose_guider and "
            "clip_projector",
            whole.path().string(), rest.entries().begin()->first);
    }
    return parts;
}

Parts partsOfRun(const fs::path& checkpoint, const std::vector<Network>& networks) {
    const Manifest manifest = readManifest(checkpoint);
    if (manifest.recipe != "pose")
        throw BadInput("{} is from a run of {}", checkpoint.string(), manifest.recipe);
    Parts parts;
    for (const Network& network : networks) {
        const std::string file =
            weightsFile(network.name, hasEma(manifest) ? WeightKind::Ema : WeightKind::Trained);
        if (!manifest.files.contains(file))
            throw BadInput("{} lacks {}, which did not train in that run; give an export of it",
                           checkpoint.string(), network.name);
        parts.emplace(network.name, TensorFile(checkpoint / file));
    }
    return parts;
}

Parts openParts(const fs::path& place, const std::vector<Network>& networks, Log& log) {
    // A run's newest checkpoint changes as it trains on, and the weights of stage 1 are read at every start.
    if (const RunFolder run(place); fs::is_directory(place) && run.containsRun()) {
        throw BadInput(
            "{} is a run; give an export of it, or one of its checkpoints, such as {}", place.string(),
            run.checkpoint(chooseCheckpoint(run, "", CheckpointScope::Weights, log).step).string());
    }
    if (fs::is_directory(place) && fs::exists(place / "manifest.json")) return partsOfRun(place, networks);
    return partsOfFile(openWeights(place), networks);
}

/// Returns whether it has motion modules.
bool bindCheckpointParts(Denoiser& denoiser, const fs::path& place, Log& log) {
    const std::vector<Network> networks = denoiser.networks();
    Parts parts = openParts(place, networks, log);
    const bool hasMotion = holds(parts.at("unet_main"), UNetMotionModel::isMotionKey);
    const bool takesMotion = hasMotion && denoiser.sizes().main.motion.has_value();
    if (hasMotion && !takesMotion)
        log.warn("the checkpoint's motion modules are left out, as model.stage is 1");
    for (const Network& network : networks) {
        TensorFile& part = parts.at(network.name);
        if (!takesMotion) drop(part, UNetMotionModel::isMotionKey);
        network.parameters->loader().bindPartial(
            std::move(part),
            [&](const std::string& name) { return takesMotion || !UNetMotionModel::isMotionKey(name); },
            "this model's " + network.name);
    }
    return hasMotion;
}

void bindMotionModule(Denoiser& denoiser, const fs::path& place, Log& log) {
    if (!denoiser.sizes().main.motion)
        throw BadInput("stage 1 has no motion modules; leave it empty, or set model.stage to 2");
    TensorFile file = openMotionWeights(place);
    if (const auto facts = detectMotionModules(file);
        facts && facts->heads && *facts->heads != denoiser.sizes().main.motion->heads)
        throw BadInput("{} has {} heads; set model.motion_heads to that", file.path().string(),
                       *facts->heads);
    const auto inMiddle = [](const std::string& name) {
        return name.starts_with("mid_block.motion_modules.");
    };
    if (!denoiser.sizes().main.useMotionMidBlock && holds(file, inMiddle)) {
        log.warn(
            "the motion module of the middle block is left out, as in RealisDance; model.mid_module would "
            "keep it");
        drop(file, inMiddle);
    }
    bindMotion(denoiser.mainParameters(), std::move(file));
}

}  // namespace

void bindStartingWeights(Denoiser& denoiser, const fs::path& baseFolder, const Config& config, Log& log) {
    const std::string& motion = config.text("model.motion_module");
    const std::string& checkpoint = config.text("model.checkpoint");
    if (checkpoint.empty()) {
        const TensorFile base = openWeights(baseFolder);
        denoiser.referenceParameters().loader().bind(base);
        denoiser.mainParameters().loader().bindPartial(base, UNetMotionModel::isBaseKey);
    }
    if (!motion.empty())
        config.blame("model.motion_module",
                     [&] { bindMotionModule(denoiser, resolveModelPath(motion, log), log); });
    if (checkpoint.empty()) return;
    const bool hasMotion = config.blame("model.checkpoint", [&] {
        const fs::path place = resolveModelPath(checkpoint, log);
        const bool found = bindCheckpointParts(denoiser, place, log);
        if (denoiser.sizes().main.motion) expectTrainedSettings(config, place);
        return found;
    });
    if (hasMotion && !motion.empty())
        log.warn("model.motion_module is not used, as the checkpoint has motion modules of its own");
}

void writeCheckpoint(const std::vector<Network>& networks, const fs::path& folder, at::ScalarType type) {
    NamedTensors all;
    for (const Network& network : networks) {
        for (auto& [key, tensor] : stateDict(*network.parameters, type))
            all[fmt::format("module.{}.{}", network.name, key)] = std::move(tensor);
    }
    writeTorchCheckpoint(folder / "checkpoint.ckpt", all);
}

}  // namespace reelsmith::pose
