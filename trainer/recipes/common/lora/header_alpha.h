#pragma once

#include "trainer/base/json.h"
#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/recipes/common/lora/lora_model.h"

namespace reelsmith {

/// The alpha of a LoRA file's layers that have no `alpha` tensor, which trainers state in the file's header
/// or in an adapter_config.json. Nothing is read until a layer needs it, so a header that only repeats the
/// tensors is neither applied nor judged.
class HeaderAlpha {
public:
    /// How the file is used: trained further as model.lora_start, merged into the weights, or only in
    /// previews.
    enum class Use : uint8_t { Start, Merge, Preview };

    /// Follows model.lora_file_alpha, except for previews, whose files change while that is fixed. `file` and
    /// `model` must outlive this.
    HeaderAlpha(const Config& config, const TensorFile& file, const LoraModel& model, Use use, Log& log);

    /// What lora_B × lora_A of `layer`, which ends in a dot, is multiplied by. Throws BadInput if the header
    /// cannot be read, or contradicts itself or the tensors.
    double scale(const std::string& layer, int64_t rank);

private:
    /// What one place says, in the terms of PEFT's LoraConfig.
    struct Statement {
        std::string place;
        double alpha = 0;
        std::map<std::string, double> alphaPattern;
        bool useRslora = false;
    };

    void readStatements(int64_t firstRank);
    void addConfig(const std::string& place, const nlohmann::json& json);
    void addNumber(const std::string& key);
    double number(const std::string& place, const nlohmann::json& value) const;
    void expectRank(const std::string& place, double rank) const;
    std::optional<double> layerAlpha(const TextList& names) const;
    std::string remedy(const std::string& alpha) const;
    [[noreturn]] void reject(const std::string& reason) const;

    Value setting_;
    const TensorFile* file_;
    const LoraModel* model_;
    Use use_;
    Log* log_;
    bool isRead_ = false;
    std::map<std::string, std::string> metadata_;
    std::vector<Statement> statements_;
};

}  // namespace reelsmith
