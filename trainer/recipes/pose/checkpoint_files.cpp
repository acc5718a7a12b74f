#include "trainer/recipes/pose/checkpoint_files.h"

#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/pose/trained_settings.h"
#include "trainer/run/checkpoint/checkpoint_choice.h"
#include "trainer/weights/files/torch_writer.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::pose {
namespace {

/// By network name.
using StateDicts = std::map<std::string, TensorFile>;

bool hasAnyKey(const TensorFile& file, const NameFilter& filter) {
    return std::ranges::any_of(file.entries(), [&](const auto& entry) { return filter(entry.first); });
}

void dropKeys(TensorFile& file, const NameFilter& filter) {
    file.rename([&](const std::string& name) { return filter(name) ? "" : name; });
}

StateDicts splitByNetwork(const TensorFile& file, const std::vector<Network>& networks) {
    StateDicts stateDicts;
    TensorFile rest = file;
    for (const Network& network : networks) {
        const std::string prefix = network.name + ".";
        TensorFile tensors = file;
        tensors.rename([&](const std::string& name) {
            return name.starts_with(prefix) ? name.substr(prefix.size()) : "";
        });
        stateDicts.emplace(network.name, std::move(tensors));
        dropKeys(rest, [&](const std::string& name) { return name.starts_with(prefix); });
    }
    if (!rest.entries().empty()) {
        throw BadInput(
            "{} is not a RealisDance checkpoint: {} is under none of unet_ref, unet_main, pose_guider and "
            "clip_projector",
            file.path().string(), rest.entries().begin()->first);
    }
    return stateDicts;
}

StateDicts openRunCheckpoint(const fs::path& checkpoint, const std::vector<Network>& networks) {
    const Manifest manifest = readManifest(checkpoint);
    if (manifest.recipe != "pose")
        throw BadInput("{} is from a run of {}", checkpoint.string(), manifest.recipe);
    StateDicts stateDicts;
    for (const Network& network : networks) {
        const std::string file =
            weightsFile(network.name, hasEma(manifest) ? WeightKind::Ema : WeightKind::Trained);
        if (!manifest.files.contains(file))
            throw BadInput("{} lacks {}, which did not train in that run; give an export of it",
                           checkpoint.string(), network.name);
        stateDicts.emplace(network.name, TensorFile(checkpoint / file));
    }
    return stateDicts;
}

StateDicts openCheckpoint(const fs::path& path, const std::vector<Network>& networks, Log& log) {
    // A run's newest checkpoint changes as it trains on, and the weights of stage 1 are read at every start.
    if (const RunFolder run(path); fs::is_directory(path) && run.containsRun()) {
        throw BadInput(
            "{} is a run; give an export of it, or one of its checkpoints, such as {}", path.string(),
            run.checkpoint(chooseCheckpoint(run, "", CheckpointScope::Weights, log).step).string());
    }
    if (fs::is_directory(path) && fs::exists(path / "manifest.json"))
        return openRunCheckpoint(path, networks);
    return splitByNetwork(openWeights(path), networks);
}

/// Returns whether it has motion modules.
bool bindPoseCheckpoint(Denoiser& denoiser, const fs::path& path, Log& log) {
    const std::vector<Network> networks = denoiser.networks();
    StateDicts stateDicts = openCheckpoint(path, networks, log);
    const bool hasMotion = hasAnyKey(stateDicts.at("unet_main"), UNetMotionModel::isMotionKey);
    const bool takesMotion = hasMotion && denoiser.config().hasMotion();
    if (hasMotion && !takesMotion)
        log.warn("the checkpoint's motion modules are left out, as model.stage is 1");
    for (const Network& network : networks) {
        TensorFile& tensors = stateDicts.at(network.name);
        if (!takesMotion) dropKeys(tensors, UNetMotionModel::isMotionKey);
        network.parameters->loader().bindPartial(
            std::move(tensors),
            [&](const std::string& name) { return takesMotion || !UNetMotionModel::isMotionKey(name); },
            "this model's " + network.name);
    }
    return hasMotion;
}

void bindMotionModule(Denoiser& denoiser, const fs::path& path, Log& log) {
    if (!denoiser.config().hasMotion())
        throw BadInput("stage 1 has no motion modules; leave it empty, or set model.stage to 2");
    TensorFile file = openMotionWeights(path);
    if (const auto detected = detectMotionModules(file);
        detected && detected->heads && *detected->heads != denoiser.config().unetMain.motion->heads)
        throw BadInput("{} has {} heads; set model.motion_heads to that", file.path().string(),
                       *detected->heads);
    const auto isInMidBlock = [](const std::string& name) {
        return name.starts_with("mid_block.motion_modules.");
    };
    if (!denoiser.config().unetMain.useMotionMidBlock && hasAnyKey(file, isInMidBlock)) {
        log.warn(
            "the motion module of the middle block is left out, as in RealisDance; model.mid_module would "
            "keep it");
        dropKeys(file, isInMidBlock);
    }
    bindMotion(denoiser.unetMainParameters(), std::move(file));
}

}  // namespace

void bindPretrainedWeights(Denoiser& denoiser, const fs::path& baseFolder, const ModelSources& sources,
                           const Config& config, Log& log) {
    const ModelSource& motion = sources.motionModule;
    const ModelSource& checkpoint = sources.checkpoint;
    if (!checkpoint.isSet()) {
        const TensorFile base = openWeights(baseFolder);
        denoiser.unetRefParameters().loader().bind(base);
        denoiser.unetMainParameters().loader().bindPartial(base, UNetMotionModel::isBaseKey);
    }
    if (motion.isSet())
        config.blame(motion.key, [&] { bindMotionModule(denoiser, motion.resolve(log), log); });
    if (!checkpoint.isSet()) return;
    const bool hasMotion = config.blame(checkpoint.key, [&] {
        const fs::path path = checkpoint.resolve(log);
        const bool found = bindPoseCheckpoint(denoiser, path, log);
        if (denoiser.config().hasMotion()) checkTrainedSettings(config, path);
        return found;
    });
    if (hasMotion && motion.isSet())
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
