#pragma once

#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/weights/state_dict.h"

// Motion modules and their LoRAs on disk. The original layout has the keys that UNetMotionModel has;
// diffusers' MotionAdapter has others.

namespace reelsmith {

/// Each leaves alone a key that is not a motion module's, or that is in the wanted layout already.
std::string toOriginalMotionKey(std::string name);
std::string toDiffusersMotionKey(std::string name);

/// Motion modules, a whole motion UNet or a LoRA of either, under the original keys. `path` is a file or a
/// network's folder, in either layout.
TensorFile openMotionWeights(const fs::path& path);

/// What a file tells of the motion modules in it.
struct MotionModuleInfo {
    bool middle = false;
    int64_t blocks = 1;
    std::optional<int64_t> positions;  ///< absent if it stores no table
    std::optional<int64_t> heads;
    std::optional<int64_t> textWidth;  ///< of the base model that they were trained on, for our own exports
    /// Whether they were trained with the resnets' norms pooled over frames. No key shows it, so it
    /// is known only for our own exports and for the shapes of the three published versions.
    std::optional<bool> pooled;
    bool mayBeConvertedV1 =
        false;  ///< diffusers' converter gives 32 positions, as v3 has, unless told otherwise
};

/// For a result of openMotionWeights(). Nothing if it holds no motion module. Throws BadInput.
std::optional<MotionModuleInfo> detectMotionModules(const TensorFile& file);

/// Binds the motion modules in `file`, which must be all that the UNet has, and ignores its other
/// tensors.
void bindMotion(ParameterSet& unet, TensorFile file);

/// The metadata from which detectMotionModules() learns what the keys of an export cannot say.
std::map<std::string, std::string> motionMetadata(const UNetMotionConfig& config);

/// Writes motion_module.safetensors in the original layout, and the diffusers folder motion_adapter.
/// `tensors` have the original keys.
void writeMotionModules(const fs::path& folder, const NamedTensors& tensors, const UNetMotionConfig& config);

/// Writes NAME.safetensors in the original layout, and NAME/pytorch_lora_weights.safetensors for diffusers.
/// `tensors` are as loraStateDict() gives them.
void writeUnetLora(const fs::path& folder, const std::string& name, const NamedTensors& tensors,
                   const std::map<std::string, std::string>& metadata);

}  // namespace reelsmith
