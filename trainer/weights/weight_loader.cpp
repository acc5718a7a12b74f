#include "trainer/weights/weight_loader.h"

#include <fmt/ranges.h>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

double scaleOf(const WeightLoader::LoraDelta& delta) {
    if (delta.alpha.empty()) return delta.strength;
    const auto rank = static_cast<double>(delta.file->entries().at(delta.down).shape.at(0));
    return delta.strength * delta.file->readFinite(delta.alpha).item<double>() / rank;
}

}  // namespace

bool WeightLoader::fits(const std::string& name, Shape stored) const {
    const Shape& wanted = slots_->at(name).shape;
    if (const auto found = resizeRules_.find(name);
        found != resizeRules_.end() && stored.size() == wanted.size()) {
        const auto& [dim, mayShrink, apply] = found->second;
        if (stored[dim] > 0 && (mayShrink || stored[dim] < wanted[dim])) stored[dim] = wanted[dim];
    }
    return stored == wanted;
}

void WeightLoader::check(const TensorFile& file) const {
    check(file, [](const std::string&) { return true; }, "the model's config.json");
}

void WeightLoader::check(const TensorFile& file, const NameFilter& needed, std::string_view target) const {
    std::vector<std::string> missing;
    std::vector<std::string> misshapen;
    std::vector<std::string> unused;
    for (const auto& [name, slot] : *slots_) {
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
        if (!slots_->contains(entry.first)) unused.push_back(entry.first);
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

void WeightLoader::bind(TensorFile file) {
    check(file);
    sources_.clear();
    sources_.push_back(std::move(file));
}

void WeightLoader::bindPartial(TensorFile file, const NameFilter& needed, std::string_view target) {
    check(file, needed, target);
    sources_.push_back(std::move(file));
}

void WeightLoader::overlay(TensorFile file) {
    for (const auto& [name, stored] : file.entries()) {
        const auto slot = slots_->find(name);
        if (slot == slots_->end() || slot->second.shape != stored.shape) {
            throw BadInput("{} does not fit the model, which has no {} of shape {}", file.path().string(),
                           name, stored.shape);
        }
    }
    overlay_ = std::move(file);
}

const TensorFile* WeightLoader::sourceOf(const std::string& name) const {
    const TensorFile* latest = nullptr;
    for (const TensorFile& file : sources_) {
        if (file.entries().contains(name)) latest = &file;
    }
    return latest;
}

std::vector<Tensor> WeightLoader::storedTensors(const std::string& name) const {
    std::vector<Tensor> result;
    if (const TensorFile* file = sourceOf(name)) result.push_back(file->readFinite(name));
    if (!deltas_.contains(name)) return result;
    for (const LoraDelta& delta : deltas_.at(name))
        result.insert(result.end(), {delta.file->readFinite(delta.down), delta.file->readFinite(delta.up),
                                     at::tensor(scaleOf(delta))});
    return result;
}

Tensor WeightLoader::read(const std::string& name) const {
    const ParameterSlot& slot = slots_->at(name);
    if (overlay_ && overlay_->entries().contains(name)) return overlay_->read(name);

    const TensorFile* file = sourceOf(name);
    Tensor value = file != nullptr ? file->readFinite(name) : slot.init.sample(slot.shape, seed_ / name);
    if (value.sizes() != slot.shape) {
        const ResizeRule& rule = resizeRules_.at(name);
        value = rule.apply(value.to(at::kFloat), slot.shape[rule.dim]).contiguous();
    }
    if (!deltas_.contains(name)) return value;
    for (const LoraDelta& delta : deltas_.at(name)) {
        // In double, which autocast leaves alone.
        const auto matrix = [&](const std::string& key) {
            return delta.file->readFinite(key).to(at::kDouble).flatten(1);
        };
        value = (value + scaleOf(delta) * matrix(delta.up).mm(matrix(delta.down)).view(slot.shape))
                    .to(at::kFloat);
    }
    return value;
}

bool WeightLoader::hasSource(const std::string& name) const {
    return slots_->at(name).isOptional || sourceOf(name) != nullptr;
}

}  // namespace reelsmith
