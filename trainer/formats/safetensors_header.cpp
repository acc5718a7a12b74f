#include "trainer/formats/safetensors_header.h"

#include "trainer/base/json.h"
#include "trainer/formats/io/byte_reader.h"

namespace reelsmith {
namespace {

constexpr uint64_t maxHeaderBytes = 100'000'000;  // the format's own limit

std::vector<int64_t> integers(const nlohmann::json& list) {
    std::vector<int64_t> values;
    for (const auto& item : list.get_ref<const nlohmann::json::array_t&>()) {
        if (!item.is_number_integer()) throw BadInput("its header is damaged");
        values.push_back(item);
    }
    return values;
}

TensorInfo parseEntry(const nlohmann::json& json, const ByteReader& data) {
    const std::string typeName = json.at("dtype");
    const DTypeInfo* type = findDType(&DTypeInfo::safetensors, typeName);
    if (type == nullptr) throw BadInput("it has the unsupported type {}", typeName);
    const auto shape = integers(json.at("shape"));
    const auto range = integers(json.at("data_offsets"));
    if (range.size() != 2 || range[0] < 0 || range[1] < range[0] ||
        range[1] - range[0] != checkedNumel(shape) * type->bytes) {
        throw BadInput("its shape does not fit its data");
    }
    if (range[1] > std::ssize(data.rest())) throwTruncated();
    return {type, shape, contiguousStrides(shape), static_cast<int64_t>(data.position()) + range[0]};
}

}  // namespace

bool looksLikeSafetensors(std::string_view file) {
    if (file.size() < sizeof(uint64_t)) return false;
    const auto length = ByteReader(file).read<uint64_t>();
    return length >= 2 && length <= maxHeaderBytes;
}

TensorIndex indexSafetensors(std::string_view file) try {
    ByteReader reader(file);
    const auto header = parseJson(reader.take(reader.read<uint64_t>()));
    TensorIndex index;
    for (const auto& [name, json] : header.get_ref<const nlohmann::json::object_t&>()) {
        try {
            if (name != "__metadata__") index.emplace(name, parseEntry(json, reader));
        } catch (const BadInput& error) {
            throw BadInput("at the tensor {}, {}", name, error.what());
        }
    }
    return index;
} catch (const nlohmann::json::exception&) {
    throw BadInput("its header is damaged");
}

}  // namespace reelsmith
