#pragma once

#include "app/core/config_draft.h"
#include "trainer/dataset/sampling/bucket_shapes.h"

namespace reelsmith {

/// What a draft's model asks of its clips, as far as settings and config files tell: the models themselves
/// need LibTorch.
class DraftRequirements {
public:
    DraftRequirements() = default;
    /// The draft must have a schema. Does not touch the disk.
    explicit DraftRequirements(const ConfigDraft& draft);

    /// Changes with all that decides read().
    std::string key() const;
    ClipRequirements read() const;
    /// The text encoder reads at most this many tokens of a caption.
    int captionTokens() const { return captionTokens_; }

private:
    fs::path model_;  // the folder with the autoencoder's or the patches' config
    bool takesPatches_ = false;
    bool takesLatents_ = false;
    bool isFlow_ = false;
    int patch_ = 0;  // 0 where the settings leave it to the model
    int tubelet_ = 0;
    int captionTokens_ = 0;
};

}  // namespace reelsmith
