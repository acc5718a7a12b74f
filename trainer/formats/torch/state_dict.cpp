#include "trainer/formats/torch/state_dict.h"

#include <algorithm>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

using Kind = PickleValue::Kind;

constexpr size_t maxNesting = 64;
constexpr size_t maxNameBytes = 1024;
constexpr int64_t maxVisits = 2'000'000;  // shared containers can make a small pickle an enormous tree
constexpr size_t maxTensors = 200'000;

class StateDictWalker {
public:
    explicit StateDictWalker(const Storages& storages) : storages_(storages) {}

    TensorIndex findStateDict(const PickleValue& value) {
        if (!enter(value)) return {};
        TensorIndex index = findWrapped(value);
        path_.pop_back();
        if (index.empty()) collect(value, "", index);
        return index;
    }

private:
    /// False for a cycle: a container that is already being visited.
    bool enter(const PickleValue& container) {
        if (std::ranges::find(path_, &container) != path_.end()) return false;
        if (path_.size() == maxNesting) throw BadInput("it nests more than {} deep", maxNesting);
        path_.push_back(&container);
        return true;
    }

    void consumeBudget(size_t visits) {
        visits_ += static_cast<int64_t>(visits);
        if (visits_ > maxVisits) throw BadInput("it unfolds into more than {} values", maxVisits);
    }

    /// The items of a dict or a dict-like object; empty for anything else.
    std::vector<PickleValue::Pair> pairsOf(const PickleValue& value) {
        std::vector<PickleValue::Pair> pairs = value.pairs;
        if (value.kind == Kind::Object && value.callable->isGlobal("collections", "OrderedDict") &&
            !value.arguments->items.empty()) {  // Python 2 passes the content as an argument
            for (const PickleValue* pair : (*value.arguments)[0].asSequence())
                pairs.emplace_back(&(*pair)[0], &(*pair)[1]);
        }
        consumeBudget(pairs.size());
        return pairs;
    }

    TensorIndex findWrapped(const PickleValue& value) {
        const auto pairs = pairsOf(value);
        for (const std::string_view wrapper : {"state_dict", "model_state_dict", "model", "module"}) {
            for (const auto& [key, inner] : pairs) {
                if (!key->isText(wrapper)) continue;
                if (TensorIndex index = findStateDict(*inner); !index.empty()) return index;
            }
        }
        return {};
    }

    void collect(const PickleValue& container, const std::string& prefix, TensorIndex& index) {
        if (!enter(container)) return;
        for (const auto& [key, value] : pairsOf(container)) {
            if (key->kind == Kind::Text) add(*value, prefix, key->text, index);
            if (key->kind == Kind::Integer) add(*value, prefix, std::to_string(key->integer), index);
        }
        consumeBudget(container.items.size());
        for (size_t i = 0; i < container.items.size(); ++i)
            add(*container.items[i], prefix, std::to_string(i), index);
        path_.pop_back();
    }

    void add(const PickleValue& value, const std::string& prefix, std::string_view key, TensorIndex& index) {
        if (value.kind != Kind::Object && value.items.empty() && value.pairs.empty()) return;
        if (prefix.size() + key.size() > maxNameBytes)
            throw BadInput("it has a name of more than {} bytes", maxNameBytes);
        const std::string name = prefix + std::string(key);
        auto tensor = locate(value, name);
        if (!tensor) return collect(value, name + ".", index);
        if (!index.emplace(name, *std::move(tensor)).second)
            throw BadInput("it has two tensors named {}", name);
        if (index.size() > maxTensors) throw BadInput("it has more than {} tensors", maxTensors);
    }

    std::optional<TensorInfo> locate(const PickleValue& value, const std::string& name) const {
        try {
            return locateTensor(value, storages_);
        } catch (const BadInput& error) {
            throw BadInput("at the tensor {}, {}", name, error.what());
        }
    }

    const Storages& storages_;
    std::vector<const PickleValue*> path_;  // the containers around the current value
    int64_t visits_ = 0;
};

}  // namespace

TensorIndex indexStateDict(const PickleValue& root, const Storages& storages) {
    TensorIndex index = StateDictWalker(storages).findStateDict(root);
    if (index.empty())
        throw BadInput(
            "it has no dictionary of tensors; if it is a whole model, save its state_dict() instead");
    return index;
}

}  // namespace reelsmith
