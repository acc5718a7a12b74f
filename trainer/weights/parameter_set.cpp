#include "trainer/weights/parameter_set.h"

#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/ops/pretending.h"
#include "trainer/weights/lora.h"

namespace reelsmith {
namespace {

thread_local ParameterWatch* currentWatch = nullptr;

Tensor unitDraw(Init::Draw draw, const Shape& shape, Seed seed) {
    if (draw == Init::Draw::Normal) return at::randn(shape, makeGenerator(seed));
    const Tensor even = at::rand(shape, makeGenerator(seed)) * 2 - 1;
    if (draw == Init::Draw::Uniform) return even * std::numbers::sqrt3;
    return (even * std::erf(1 / std::numbers::sqrt2)).erfinv() * std::numbers::sqrt2;
}

double scaleOf(const LowRankTerm& term) {
    if (term.alpha.empty()) return term.strength;
    const auto rank = static_cast<double>(term.file->entries().at(term.down).shape.at(0));
    return term.strength * term.file->read(term.alpha).item<double>() / rank;
}

}  // namespace

Init Init::forInputs(int64_t count) {
    return {.deviation = 1 / std::sqrt(3.0 * static_cast<double>(count))};
}

const Tensor& Parameter::operator*() const {
    static const Tensor absent;
    if (slot_ == nullptr) return absent;
    if (slot_->lender != nullptr) slot_->lender->unshard(slot_->unit, ParameterWatch::isActive());
    if (currentWatch != nullptr) currentWatch->note(*slot_);
    return slot_->value;
}

ParameterWatch::ParameterWatch() : outer_(std::exchange(currentWatch, this)) {}

ParameterWatch::~ParameterWatch() {
    currentWatch = outer_;
}

bool ParameterWatch::isActive() {
    return currentWatch != nullptr;
}

void ParameterWatch::note(const ParameterSlot& slot) {
    const auto isIt = [&](const Tensor& tensor) { return tensor.is_same(slot.value); };
    if (slot.value.requires_grad() && std::ranges::none_of(seen_, isIt)) seen_.push_back(slot.value);
    if (slot.lender == nullptr) return;
    lender_ = slot.lender;
    if (std::ranges::count(lentUnits_, slot.unit) == 0) lentUnits_.push_back(slot.unit);
}

Tensor toFiniteDtype(const std::string& name, const Tensor& tensor, at::ScalarType type) {
    Tensor converted = tensor.detach().to(type);
    if (!converted.isfinite().all().item<bool>())
        throw BadInput("{} has values that are not finite, or too large for {}", name, c10::toString(type));
    return converted;
}

at::ScalarType computeDtype(AutocastPolicy autocastPolicy, at::ScalarType precision) {
    const bool leaves = autocastPolicy == AutocastPolicy::Never ||
                        (autocastPolicy == AutocastPolicy::NotInFp16 && precision == at::kHalf);
    return leaves ? at::kFloat : precision;
}

Parameter ParameterSet::declare(const std::string& name, Shape shape, Init init, bool isMatmulWeight) {
    const auto [slot, isNew] =
        slots_.emplace(name, ParameterSlot{std::move(shape), std::move(init), isMatmulWeight});
    if (!isNew) throw std::logic_error("two layers declare " + name);
    names_.push_back(name);
    return Parameter(&slot->second);
}

void ParameterSet::freeze(const NameFilter& chosen) {
    for (auto& [name, slot] : slots_) slot.isTrainable = slot.isTrainable && !chosen(name);
}

bool ParameterSet::fits(const std::string& name, Shape stored) const {
    const Shape& wanted = slots_.at(name).shape;
    if (const auto found = resizings_.find(name);
        found != resizings_.end() && stored.size() == wanted.size()) {
        const auto& [dim, mayShrink, apply] = found->second;
        if (stored[dim] > 0 && (mayShrink || stored[dim] < wanted[dim])) stored[dim] = wanted[dim];
    }
    return stored == wanted;
}

void ParameterSet::check(const TensorFile& file) const {
    check(file, [](const std::string&) { return true; }, "the model's config.json");
}

void ParameterSet::check(const TensorFile& file, const NameFilter& needed, std::string_view target) const {
    std::vector<std::string> missing;
    std::vector<std::string> misshapen;
    std::vector<std::string> unused;
    for (const auto& [name, slot] : slots_) {
        const auto stored = file.entries().find(name);
        if (stored == file.entries().end()) {
            if (!slot.isOptional && needed(name)) missing.push_back(name);
        } else if (!fits(name, stored->second.shape)) {
            misshapen.push_back(fmt::format("{} is {}, not {}", name, stored->second.shape, slot.shape));
        } else if (!at::isFloatingType(stored->second.type)) {
            misshapen.push_back(name + " holds integers");
        }
    }
    for (const auto& entry : file.entries()) {
        if (!slots_.contains(entry.first)) unused.push_back(entry.first);
    }

    std::string faults;
    const auto describe = [&](const std::vector<std::string>& names, std::string_view fault) {
        if (!names.empty())
            faults += fmt::format(" {} ({}): {}.", fault, names.size(), joinTruncated(names, "; "));
    };
    describe(missing, "Missing tensors");
    describe(misshapen, "Misshapen tensors");
    describe(unused, "Unused tensors");
    if (!faults.empty()) throw BadInput("{} does not fit {}.{}", file.path().string(), target, faults);
}

void ParameterSet::bind(TensorFile file) {
    check(file);
    sources_.clear();
    sources_.push_back(std::move(file));
}

void ParameterSet::bindPartial(TensorFile file, const NameFilter& needed, std::string_view target) {
    check(file, needed, target);
    sources_.push_back(std::move(file));
}

void ParameterSet::overlay(TensorFile file) {
    for (const auto& [name, stored] : file.entries()) {
        const auto slot = slots_.find(name);
        if (slot == slots_.end() || slot->second.shape != stored.shape) {
            throw BadInput("{} does not fit the model, which has no {} of shape {}", file.path().string(),
                           name, stored.shape);
        }
    }
    overlay_ = std::move(file);
}

const TensorFile* ParameterSet::sourceOf(const std::string& name) const {
    const TensorFile* latest = nullptr;
    for (const TensorFile& file : sources_) {
        if (file.entries().contains(name)) latest = &file;
    }
    return latest;
}

std::vector<Tensor> ParameterSet::storedTensors(const std::string& name) const {
    std::vector<Tensor> result;
    if (const TensorFile* file = sourceOf(name))
        result.push_back(isPretending() ? at::empty(slots_.at(name).shape) : file->read(name));
    if (isPretending() || !terms_.contains(name)) return result;
    for (const LowRankTerm& term : terms_.at(name))
        result.insert(result.end(),
                      {term.file->read(term.down), term.file->read(term.up), at::tensor(scaleOf(term))});
    return result;
}

Tensor ParameterSet::initialValue(const std::string& name) const {
    const ParameterSlot& slot = slots_.at(name);
    if (isPretending()) return at::empty(slot.shape);
    if (overlay_ && overlay_->entries().contains(name)) return overlay_->read(name);

    Tensor value;
    if (const TensorFile* file = sourceOf(name)) {
        value = file->read(name);
    } else if (slot.init.formula) {
        value = slot.init.formula();
    } else {
        value = unitDraw(slot.init.draw, slot.shape, seed_ / name) * slot.init.deviation + slot.init.mean;
    }
    if (value.sizes() != slot.shape) {
        const ResizeRule& resizing = resizings_.at(name);
        value = resizing.apply(value.to(at::kFloat), slot.shape[resizing.dim]).contiguous();
    }
    if (!terms_.contains(name)) return value;
    for (const LowRankTerm& term : terms_.at(name)) {
        // In double, which autocast leaves alone.
        const auto matrix = [&](const std::string& key) {
            return term.file->read(key).to(at::kDouble).flatten(1);
        };
        value =
            (value + scaleOf(term) * matrix(term.up).mm(matrix(term.down)).view(slot.shape)).to(at::kFloat);
    }
    return value;
}

Tensor ParameterSet::mergedValue(const std::string& name) const {
    const std::string layer = name.substr(0, name.rfind('.') + 1);
    Tensor weight = value(name).detach();
    if (name != layer + "weight" || !slots_.contains(layer + loraB)) return weight;
    const auto factor = [&](const char* key) { return value(layer + key).detach().to(at::kFloat); };
    return weight.to(at::kFloat).add(factor(loraB).mm(factor(loraA)).view_as(weight), lora_.scale);
}

bool ParameterSet::hasSource(const std::string& name) const {
    return slots_.at(name).isOptional || sourceOf(name) != nullptr;
}

void ParameterSet::load(Device device, Seed seed) {
    loadLazily(device, seed);
    ensureLoaded();
}

void ParameterSet::loadLazily(Device device, Seed seed) {
    unload();
    device_ = device;
    seed_ = seed;
}

void ParameterSet::ensureLoaded() {
    if (loaded_) return;
    aroundLoading_([&] {
        for (auto& [name, slot] : slots_) {
            const Tensor value = initialValue(name);
            slot.value = slot.lender == nullptr
                             ? value.to(device_, at::kFloat)
                             : slot.lender->adopt(slot.unit, name, value, slot.isMatmulWeight);
        }
    });
    loaded_ = true;
}

void ParameterSet::unload() {
    for (auto& [name, slot] : slots_) {
        if (slot.lender != nullptr) slot.lender->drop(slot.unit);
        slot.value.reset();
    }
    if (std::exchange(loaded_, false)) ::malloc_trim(0);
}

void ParameterSet::addLayer(const std::vector<std::string>& prefixes) {
    layers_.push_back(prefixes);
}

int64_t ParameterSet::layersAfter(const std::string& name) const {
    const auto holds = [&](const std::vector<std::string>& layer) {
        return std::ranges::any_of(layer,
                                   [&](const std::string& prefix) { return name.starts_with(prefix); });
    };
    int64_t after = 0;
    for (const auto& layer : layers_) after = holds(layer) ? 0 : after + 1;
    return after;
}

void ParameterSet::addBlock(const std::string& prefix) {
    if (std::ranges::any_of(blocks_, [&](const std::string& outer) { return prefix.starts_with(outer); }))
        return;
    std::erase_if(blocks_, [&](const std::string& inner) { return inner.starts_with(prefix); });
    blocks_.push_back(prefix);
}

std::string ParameterSet::blockOf(const std::string& name) const {
    std::string outermost = name.substr(0, name.rfind('.') + 1);
    for (const std::string& prefix : blocks_) {
        if (outermost.starts_with(prefix)) outermost = prefix;
    }
    return outermost;
}

void ParameterSet::setProvider(const std::string& name, ParameterProvider& lender, int unit) {
    slots_.at(name).lender = &lender;
    slots_.at(name).unit = unit;
}

std::map<std::string, Shape> ParameterSet::shapes() const {
    std::map<std::string, Shape> result;
    for (const auto& [name, slot] : slots_) result[name] = slot.shape;
    return result;
}

int64_t ParameterSet::numel() const {
    int64_t count = 0;
    for (const auto& entry : slots_) count += c10::multiply_integers(entry.second.shape);
    return count;
}

NamedTensors ParameterSet::tensors() const {
    NamedTensors result;
    for (const auto& [name, slot] : slots_) result[name] = slot.value;
    return result;
}

NamedTensors ParameterSet::stateDict(at::ScalarType type, const NameFilter& chosen) const {
    NamedTensors result;
    for (const std::string& name : names_) {
        if (!isLoraKey(name) && (!chosen || chosen(name)))
            result[name] = toFiniteDtype(name, mergedValue(name), type);
    }
    return result;
}

Parameter Weights::takeBuffer(const std::string& name, Shape shape, std::function<Tensor()> formula) const {
    const Parameter table = take(name, std::move(shape), {.formula = std::move(formula)});
    const std::string key = prefix_ + name;
    set_->makeOptional(key);
    set_->freeze([&](const std::string& other) { return other == key; });
    return table;
}

Weights Weights::asNextLayer(std::initializer_list<Weights> others) const {
    std::vector<std::string> prefixes{prefix_};
    for (const Weights& other : others) prefixes.push_back(other.prefix_);
    set_->addLayer(prefixes);
    return *this;
}

}  // namespace reelsmith
