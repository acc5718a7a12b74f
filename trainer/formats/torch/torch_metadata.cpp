#include "trainer/formats/torch/torch_metadata.h"

#include "trainer/base/json.h"

namespace reelsmith {
namespace {

/// Converts the plain values of a pickle. Anything else, such as a tensor, is null.
class PlainValues {
public:
    nlohmann::json convert(const PickleValue& value, int depth = 0) {
        using enum PickleValue::Kind;
        if (!consume(value)) return nullptr;
        switch (value.kind) {
            case Bool: return value.integer != 0;
            case Integer: return value.integer;
            case Real: return value.real;
            case Text: return value.text;
            default: break;
        }
        // An object, such as PEFT's LoraConfig, has its fields in its state.
        const auto& pairs = value.pairs.empty() && value.state != nullptr ? value.state->pairs : value.pairs;
        nlohmann::json fields;
        if (depth == maxDepth) return fields;
        for (const auto& [key, field] : pairs) {
            if (!consume(*key)) break;
            if (key->kind != Text) continue;
            if (auto json = convert(*field, depth + 1); !json.is_null())
                fields[std::string(key->text)] = std::move(json);
        }
        return fields;
    }

private:
    static constexpr int maxDepth = 4;  // a checkpoint, its state dict, a config and a table in that

    bool consume(const PickleValue& value) { return (bytesLeft_ -= 16 + std::ssize(value.text)) > 0; }

    int64_t bytesLeft_ = int64_t{64} << 20U;  // shared values count each time that they are used
};

}  // namespace

std::map<std::string, std::string> metadataOfCheckpoint(const PickleValue& root) {
    std::map<std::string, std::string> texts;
    const auto add = [&](const nlohmann::json& fields) {
        if (!fields.is_object()) return;
        for (const auto& [key, value] : fields.items())
            texts.emplace(key, value.is_string() ? value.get<std::string>() : dumpJson(value));
    };
    const nlohmann::json top = PlainValues().convert(root);
    add(top);
    for (const char* inner : {"state_dict", "model_state_dict", "model", "module", "metadata"}) {
        if (top.contains(inner)) add(top.at(inner));
    }
    return texts;
}

}  // namespace reelsmith
