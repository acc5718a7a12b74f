#pragma once

#include "app/core/config_draft.h"
#include "trainer/dataset/dataset_overview.h"
#include "trainer/dataset/prompts/prompt_dataset.h"
#include "trainer/dataset/sampling/random_resized_crop.h"

namespace reelsmith {

/// A dataset as the page shows it.
struct OpenDataset {
    DatasetOverview overview;
    std::string path;
    std::string root;                       ///< what names are shown from, with its last slash
    std::optional<RandomResizedCrop> crop;  ///< if the clips have controls
    bool drawsFaces = false;
    bool usesCaptions = true;
    TriggerWord trigger;
    int captionTokens = 0;  ///< the most that the text encoder reads

    QString nameOf(std::string_view file) const;
};

/// Likewise, for a recipe that trains on prompts.
struct OpenPrompts {
    std::shared_ptr<const PromptDataset> set;
    std::string path;
    QStringList warnings;
};

/// The part of a draft that decides what its dataset is. The rest may be invalid.
class DataRequest {
public:
    DataRequest() = default;
    /// Does not touch the disk.
    explicit DataRequest(const ConfigDraft& draft);

    const std::string& path() const { return path_; }
    /// Why it cannot be opened. With no error and no path, none has been chosen.
    const std::string& errorString() const { return errorString_; }
    bool isForPrompts() const { return isForPrompts_; }
    bool operator==(const DataRequest& other) const {
        return key_ == other.key_ && errorString_ == other.errorString_ &&
               isForPrompts_ == other.isForPrompts_;
    }

    /// Slow. Throws EncodingError, or another BadInput.
    OpenDataset open(const ScanProgressCallback& progress) const;
    /// In place of open(), if isForPrompts().
    OpenPrompts openPrompts() const;

private:
    std::optional<Config> config_;  // has only the settings that decide the data
    std::string path_;
    bool isForPrompts_ = false;
    std::string errorString_;
    std::string key_;
};

}  // namespace reelsmith
