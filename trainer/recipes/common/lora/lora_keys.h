#pragma once

// What LoRA files are called, and what they call a model's layers.

#include <set>

#include "trainer/base/log.h"
#include "trainer/recipes/common/lora/lora_model.h"

namespace reelsmith {

inline constexpr auto diffusersLoraStem = "pytorch_lora_weights";

/// Of an exported file. `expert` is empty for a model without experts.
std::string loraFileName(const std::string& stem, const std::string& expert);

/// The LoRA for `expert` at `path`: a file, an export's folder or an hf:// address. Reads only the header.
/// Throws BadInput if that, or else the file's name, says that it is for the other expert.
TensorFile openLora(const std::string& path, const std::string& expert, Log& log);

/// kohya's keys have underscores for dots, which cannot be undone, so all keys are compared in that form.
std::string flattenedKey(const std::string& name);

/// What a file may put before the names of `model`. Those that name no model are for the first.
std::vector<std::string> loraKeyPrefixes(const LoraModel& model, bool isFirst);

/// Maps each flattened name that a file may give a layer to the layer's own prefix.
std::map<std::string, std::string> layerAliases(const LoraModel& model, bool isFirst);

/// One layer's tensors in a file.
struct StoredAdapter {
    std::string down;  ///< these three are keys, and empty if the file lacks the tensor
    std::string up;
    std::string alpha;

    bool isComplete() const { return !down.empty() && !up.empty(); }
    /// At least 1, so that an empty adapter is misshapen.
    int64_t rank(const TensorFile& file) const;
    /// alpha / rank, if there is an alpha tensor. Throws BadInput unless that is one finite number.
    std::optional<double> scale(const TensorFile& file) const;
};

/// By flattened layer. The keys of other tensors are in none.
std::map<std::string, StoredAdapter> adaptersIn(const TensorFile& file);

/// Collects what of a file does not fit a model, from its header.
class LoraFit {
public:
    /// `file` must outlive this.
    explicit LoraFit(const TensorFile& file) : file_(&file) {}

    /// `adapter` must have both matrices, of the sides of the weight of `layer`.
    void match(const StoredAdapter& adapter, const ParameterSet& parameters, const std::string& layer);
    /// The tensor `key` must have this shape, but for sides of 1.
    void match(const std::string& key, const Shape& wanted);

    /// Throws BadInput unless every key has been matched and fits, and there are no `otherProblems`, which
    /// are sentences that each follow a space.
    void check(const std::string& otherProblems = {}) const;

private:
    const TensorFile* file_;
    std::set<std::string> matched_;
    std::vector<std::string> misshapen_;
    std::vector<std::string> incomplete_;
    bool isOfOtherSize_ = false;
};

/// " PROBLEM (3): a; b; c.", or nothing without items.
std::string describeMisfits(const std::vector<std::string>& items, std::string_view problem);

}  // namespace reelsmith
