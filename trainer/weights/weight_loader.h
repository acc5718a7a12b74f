#pragma once

#include <optional>

#include "trainer/weights/files/tensor_file.h"
#include "trainer/weights/parameter.h"

namespace reelsmith {

/// Where a network's parameters get their values: from files, matched by key as in load_state_dict(), or
/// else from their Init. To bind a file is to attach it: only its header is read, and the
/// tensors are loaded when they are first needed.
class WeightLoader {
public:
    /// How a stored tensor is made to fit when it differs along one dimension.
    struct ResizeRule {
        int64_t dim = 0;
        bool mayShrink = false;
        std::function<Tensor(const Tensor& stored, int64_t size)> apply;  ///< in fp32
    };
    /// A LoRA that is merged on loading: `strength` × up × down, and with an `alpha` also × alpha / rank.
    struct LoraDelta {
        std::shared_ptr<const TensorFile> file;
        std::string down;  ///< these three are keys in `file`
        std::string up;
        std::string alpha;
        double strength = 1;
    };

    explicit WeightLoader(const ParameterSlots& slots) : slots_(&slots) {}

    /// Throws BadInput, listing the missing, misshapen and unused tensors, unless `file` is an exact fit.
    void check(const TensorFile& file) const;
    /// Checks `file` and makes it the only source.
    void bind(TensorFile file);
    /// Adds a file that must hold the `needed` tensors, and may hold any others of this network. It wins over
    /// the files bound before it. Throws as check() does, saying that the file "does not fit `target`".
    void bindPartial(TensorFile file, const NameFilter& needed, std::string_view target = "the model");
    void allowResizing(const std::string& name, ResizeRule rule) { resizeRules_[name] = std::move(rule); }
    void merge(const std::string& name, LoraDelta delta) { deltas_[name].push_back(std::move(delta)); }
    /// Of the tensors that no file holds, each of which draws from this and its name.
    void setSeed(Seed seed) { seed_ = seed; }

    /// A checkpoint's tensors, which replace all of the above. Throws BadInput if one does not fit.
    void overlay(TensorFile file);
    /// Closes that checkpoint, whose space on the disk cannot be freed while it is open.
    void closeCheckpoint() { overlay_.reset(); }

    // The next two throw BadInput if a bound file has a value for `name` that is not finite.

    /// A parameter's value on the CPU, in the stored type unless it had to be changed.
    Tensor read(const std::string& name) const;
    /// What read() takes from the bound files, before any arithmetic, which machines round differently.
    std::vector<Tensor> storedTensors(const std::string& name) const;
    /// False for one that would start from the seed although files are meant to have it.
    bool hasSource(const std::string& name) const;

private:
    void check(const TensorFile& file, const NameFilter& needed, std::string_view target) const;
    bool fits(const std::string& name, Shape stored) const;
    const TensorFile* sourceOf(const std::string& name) const;

    const ParameterSlots* slots_;
    std::vector<TensorFile> sources_;
    std::map<std::string, ResizeRule> resizeRules_;
    std::map<std::string, std::vector<LoraDelta>> deltas_;
    std::optional<TensorFile> overlay_;
    Seed seed_;
};

}  // namespace reelsmith
