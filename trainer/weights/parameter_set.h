#pragma once

#include <optional>

#include "trainer/weights/files/safetensors.h"

namespace reelsmith {

/// How a tensor starts when it is not read from a file.
struct Init {
    enum class Draw : uint8_t { Normal, Uniform, WithinOneDeviation };

    double mean = 0;
    double deviation = 0;
    std::function<Tensor()> formula;  ///< in place of a draw
    Draw draw = Draw::Normal;

    static Init zeros() { return {}; }
    static Init ones() { return {.mean = 1}; }
    /// The spread that PyTorch gives a layer with this many inputs per output.
    static Init forInputs(int64_t count);
};

/// Keeps tensors elsewhere, in units, and gives them memory on the device while layers need them.
class ParameterProvider {
public:
    ParameterProvider() = default;
    ParameterProvider(const ParameterProvider&) = delete;
    ParameterProvider& operator=(const ParameterProvider&) = delete;
    virtual ~ParameterProvider() = default;

    /// Takes a tensor's value as it is loaded, and returns the tensor that layers will read.
    virtual Tensor adopt(int unit, const std::string& name, const Tensor& value, bool isMatmulWeight) = 0;
    virtual void drop(int unit) = 0;

    /// Before each read.
    virtual void unshard(int unit, bool inBlock) = 0;
    /// At the end of a block that has read these.
    virtual void reshard(const std::vector<int>& units) = 0;
    /// Before the backward pass through that block.
    virtual void beginBackward(const std::vector<int>& units) = 0;
};

struct ParameterSlot {
    Shape shape;
    Init init;
    bool isMatmulWeight = false;  ///< only ever read by a product or a convolution, which autocast narrows
    Tensor value;
    ParameterProvider* lender = nullptr;
    int unit = 0;
    bool isTrainable = true;
    bool isOptional = false;  ///< no file has to hold it
};

using NameFilter = std::function<bool(const std::string&)>;

/// Which Linear layers get a low-rank adapter, which adds `scale` × lora_B × lora_A to the weight.
struct LoraConfig {
    int64_t rank = 0;
    double scale = 1;
    NameFilter targets;  ///< is given a layer's prefix, which ends in a dot
    double dropout = 0;  ///< of an adapter's input
};

/// `strength` × up × down, from two tensors of a file. With an `alpha` there, also × alpha / rank.
struct LowRankTerm {
    std::shared_ptr<const TensorFile> file;
    std::string down;
    std::string up;
    std::string alpha;
    double strength = 1;
};

/// A layer's handle on one tensor of a ParameterSet, which must outlive it.
class Parameter {
public:
    /// An absent tensor, which ATen takes for "no bias".
    Parameter() = default;
    explicit Parameter(const ParameterSlot* slot) : slot_(slot) {}

    const Tensor& operator*() const;

private:
    const ParameterSlot* slot_ = nullptr;
};

/// Notes the tensors that layers read on this thread while it lives, which is for one run of a block.
class ParameterWatch {
public:
    ParameterWatch();
    ParameterWatch(const ParameterWatch&) = delete;
    ParameterWatch& operator=(const ParameterWatch&) = delete;
    ~ParameterWatch();

    static bool isActive();

    /// Those that train, each once, in the order of first use.
    const std::vector<Tensor>& seen() const { return seen_; }
    /// Null if nothing was lent.
    ParameterProvider* lender() const { return lender_; }
    const std::vector<int>& lentUnits() const { return lentUnits_; }

private:
    friend Parameter;
    void note(const ParameterSlot& slot);

    std::vector<Tensor> seen_;
    ParameterProvider* lender_ = nullptr;
    std::vector<int> lentUnits_;
    ParameterWatch* outer_;
};

/// `tensor` converted and detached. Throws BadInput, with its name, if a value is then not finite.
Tensor toFiniteDtype(const std::string& name, const Tensor& tensor, at::ScalarType type);

/// Under which types of autocast a network computes in 16 bits.
enum class AutocastPolicy : uint8_t { Always, NotInFp16, Never };

/// What such a network computes in, in a run of this precision.
at::ScalarType computeDtype(AutocastPolicy autocastPolicy, at::ScalarType precision);

/// The tensors of one network, under the names of its published checkpoint. Building a network only
/// declares names and shapes, so one of any size can be checked against a file without taking memory.
class ParameterSet {
public:
    ParameterSet() = default;
    ParameterSet(const ParameterSet&) = delete;
    ParameterSet& operator=(const ParameterSet&) = delete;
    ~ParameterSet() = default;

    Parameter declare(const std::string& name, Shape shape, Init init, bool isMatmulWeight = false);
    void makeOptional(const std::string& name) { slots_.at(name).isOptional = true; }

    /// Keeps the chosen tensors from training, whatever the optimizer's settings say.
    void freeze(const NameFilter& chosen);
    bool isTrainable(const std::string& name) const { return slots_.at(name).isTrainable; }

    /// For a network that leaves autocast, so that its weights are not read in 16 bits when they are moved or
    /// stored narrowly.
    void setAutocastPolicy(AutocastPolicy autocastPolicy) { autocasting_ = autocastPolicy; }
    AutocastPolicy autocastPolicy() const { return autocasting_; }

    /// For the layers that are declared afterwards.
    void setLoraConfig(LoraConfig plan) { lora_ = std::move(plan); }
    const LoraConfig& loraConfig() const { return lora_; }
    /// One for each sample, from a training pass until its backward pass has ended. With none, nothing drops.
    void setAdapterSeeds(std::vector<Seed> seeds) { adapterSeeds_ = std::move(seeds); }
    const std::vector<Seed>& adapterSeeds() const { return adapterSeeds_; }

    /// How a stored tensor is made to fit when it differs along one dimension.
    struct ResizeRule {
        int64_t dim = 0;
        bool mayShrink = false;
        std::function<Tensor(const Tensor& stored, int64_t size)> apply;  ///< in fp32
    };
    void allowResizing(const std::string& name, ResizeRule resizing) {
        resizings_[name] = std::move(resizing);
    }

    /// Throws BadInput, listing the missing, misshapen and unused tensors, unless `file` is an exact fit.
    void check(const TensorFile& file) const;

    /// Checks `file` and makes it what load() reads.
    void bind(TensorFile file);
    /// Binds a file that must hold the `needed` tensors, and may hold any others of this network. It wins
    /// over the files bound before it, and what no file holds starts from the seed. Throws as check() does,
    /// saying that the file "does not fit `target`".
    void bindPartial(TensorFile file, const NameFilter& needed, std::string_view target = "the model");
    /// Adds a term to the value that a tensor starts with.
    void merge(const std::string& name, LowRankTerm term) { terms_[name].push_back(std::move(term)); }
    /// What initialValue() takes from files, before any arithmetic, which machines round differently.
    std::vector<Tensor> storedTensors(const std::string& name) const;

    /// Makes load() take from `file` whichever tensors it has. Throws BadInput if one does not fit.
    void overlay(TensorFile file);
    /// Closes that file, whose space on the disk cannot be freed while it is open.
    void closeOverlay() { overlay_.reset(); }

    /// Gives each tensor its fp32 value: from the bound files or, without one, from `seed` and its name.
    void load(Device device, Seed seed);

    // For networks that are in memory only while something needs them.
    void loadLazily(Device device, Seed seed);
    void ensureLoaded();
    /// Has `wrapper` run each loading, which may come at any time and take long.
    void setLoadWrapper(std::function<void(const std::function<void()>&)> wrapper) {
        aroundLoading_ = std::move(wrapper);
    }
    void unload();
    bool isLoaded() const { return loaded_; }
    Device device() const { return device_; }
    /// What load() gives one tensor, on the CPU, and in the stored type unless it had to be changed.
    Tensor initialValue(const std::string& name) const;

    /// The loaded tensor, or else what load() would give.
    Tensor value(const std::string& name) const { return loaded_ ? tensor(name) : initialValue(name); }
    /// Likewise, with what its layer's adapter adds to it.
    Tensor mergedValue(const std::string& name) const;
    /// False for one that would start from the seed although files are meant to have it.
    bool hasSource(const std::string& name) const;

    /// Says that the tensors under `prefixes` come next on the way from input to output.
    void addLayer(const std::vector<std::string>& prefixes);
    /// How many layers follow the one that holds `name`. What is in none comes before them all.
    int64_t layersAfter(const std::string& name) const;

    /// Says that the tensors under `prefix` are read together.
    void addBlock(const std::string& prefix);
    /// Those that lie in no other, in the order of declaration.
    const std::vector<std::string>& blocks() const { return blocks_; }
    bool isMatmulWeight(const std::string& name) const { return slots_.at(name).isMatmulWeight; }
    /// The prefix of the outermost block that holds `name`, or else that of its layer.
    std::string blockOf(const std::string& name) const;
    /// From the next loading on, the tensor is `lender`'s, and only layers may read it.
    void setProvider(const std::string& name, ParameterProvider& lender, int unit);

    /// In the order of declaration, which is roughly that of use.
    const std::vector<std::string>& names() const { return names_; }
    std::map<std::string, Shape> shapes() const;
    int64_t numel() const;
    /// Only after load().
    const Tensor& tensor(const std::string& name) const { return slots_.at(name).value; }
    NamedTensors tensors() const;
    /// All, or the chosen ones, through mergedValue() and toFiniteDtype(). Adapters are not among them.
    NamedTensors stateDict(at::ScalarType type, const NameFilter& chosen = {}) const;

private:
    void check(const TensorFile& file, const NameFilter& needed, std::string_view target) const;
    bool fits(const std::string& name, Shape stored) const;
    const TensorFile* sourceOf(const std::string& name) const;

    std::map<std::string, ParameterSlot> slots_;
    std::vector<std::string> names_;
    std::vector<std::string> blocks_;
    std::vector<TensorFile> sources_;
    std::map<std::string, ResizeRule> resizings_;
    std::map<std::string, std::vector<LowRankTerm>> terms_;
    AutocastPolicy autocasting_ = AutocastPolicy::Always;
    LoraConfig lora_;
    std::vector<Seed> adapterSeeds_;
    std::optional<TensorFile> overlay_;
    Device device_ = at::kCPU;
    Seed seed_;
    bool loaded_ = false;
    std::function<void(const std::function<void()>&)> aroundLoading_ = [](const auto& load) { load(); };
    std::vector<std::vector<std::string>> layers_;
};

/// A place in a ParameterSet. `w / "down_blocks" / 0` spells the key prefix "down_blocks.0".
class Weights {
public:
    explicit Weights(ParameterSet& set, std::string prefix = {}) : set_(&set), prefix_(std::move(prefix)) {}

    Weights operator/(const std::string& name) const { return Weights(*set_, prefix_ + name + "."); }
    Weights operator/(int64_t index) const { return *this / std::to_string(index); }

    Parameter take(const std::string& name, Shape shape, Init init) const {
        return set_->declare(prefix_ + name, std::move(shape), std::move(init));
    }

    /// For the weight of a product or a convolution.
    Parameter takeMatmulWeight(const std::string& name, Shape shape, Init init) const {
        return set_->declare(prefix_ + name, std::move(shape), std::move(init), /*isMatmulWeight=*/true);
    }

    /// For a table that never trains, and comes from `formula` unless a file has it.
    Parameter takeBuffer(const std::string& name, Shape shape, std::function<Tensor()> formula) const;

    /// Marks this place as holding the tensors of one checkpointBlock(), so that sharding moves them
    /// together.
    void markBlock() const { set_->addBlock(prefix_); }

    /// Marks this place, with `others`, as the network's next layer, for layer-wise learning rates.
    Weights asNextLayer(std::initializer_list<Weights> others = {}) const;

    const std::string& prefix() const { return prefix_; }
    ParameterSet& set() const { return *set_; }

private:
    ParameterSet* set_;
    std::string prefix_;
};

}  // namespace reelsmith
