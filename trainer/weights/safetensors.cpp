#include "trainer/weights/safetensors.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "trainer/base/json.h"

namespace reelsmith {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr int64_t lengthBytes = 8;
constexpr int64_t largestHeader = 100'000'000;  // the format's own limit

const std::map<std::string, at::ScalarType>& typeNames() {
    static const std::map<std::string, at::ScalarType> names{
        {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf},  {"BF16", at::kBFloat16},
        {"I64", at::kLong},   {"I32", at::kInt},   {"I16", at::kShort}, {"I8", at::kChar},
        {"U8", at::kByte},    {"BOOL", at::kBool}};
    return names;
}

std::string typeName(at::ScalarType type) {
    for (const auto& [name, known] : typeNames()) {
        if (known == type) return name;
    }
    throw std::logic_error("safetensors has no name for this tensor type");
}

TensorFile::Entry parseEntry(const std::string& name, const nlohmann::json& json, int64_t dataStart,
                             int64_t fileSize) {
    const auto type = typeNames().find(json.at("dtype"));
    if (type == typeNames().end())
        throw BadInput("{} has the unsupported type {}", name, json.at("dtype").dump());
    const Shape shape = json.at("shape");
    const auto [begin, end] = json.at("data_offsets").get<std::array<int64_t, 2>>();

    auto bytes = static_cast<int64_t>(at::elementSize(type->second));
    bool valid = begin >= 0 && end >= begin;
    for (const int64_t side : shape)
        valid = valid && side >= 0 && !__builtin_mul_overflow(bytes, side, &bytes);
    if (!valid || end - begin != bytes) throw BadInput("the shape of {} does not fit its data", name);
    if (end > fileSize - dataStart) throw BadInput("it is cut short, perhaps by an unfinished download");
    return {type->second, shape, dataStart + begin};
}

}  // namespace

TensorFile::TensorFile(fs::path path) : path_(std::move(path)) {
    try {
        readIndex();
    } catch (const BadInput& error) {
        throw BadInput("cannot read {}: {}", path_.string(), error.what());
    } catch (const fs::filesystem_error& error) {
        throw BadInput("cannot read {}: {}", path_.string(), error.code().message());
    } catch (const nlohmann::json::exception&) {
        throw BadInput("cannot read {}: its header is damaged", path_.string());
    }
}

void TensorFile::readIndex() {
    const auto fileSize = static_cast<int64_t>(fs::file_size(path_));
    std::ifstream stream(path_, std::ios::binary);
    if (!stream) throw BadInput("{}", std::generic_category().message(errno));
    std::array<char, lengthBytes> start{};
    stream.read(start.data(), start.size());
    if (std::string_view(start.data(), start.size()) == "version ") {
        throw BadInput("it is a Git LFS pointer, not the weights; run git lfs pull");
    }
    const auto length = std::bit_cast<int64_t>(start);
    if (length < 2 || length > largestHeader) throw BadInput("it is not a safetensors file");
    if (length > fileSize - lengthBytes) throw BadInput("it is cut short, perhaps by an unfinished download");

    std::string text(length, '\0');
    stream.read(text.data(), length);
    const auto header = nlohmann::json::parse(text);
    for (const auto& [name, json] : header.get_ref<const nlohmann::json::object_t&>()) {
        if (name != "__metadata__")
            entries_.emplace(name, parseEntry(name, json, lengthBytes + length, fileSize));
    }
}

Tensor TensorFile::read(const std::string& name) const {
    const Entry& entry = entries_.at(name);
    Tensor tensor = at::empty(entry.shape, at::dtype(entry.type));
    std::ifstream stream(path_, std::ios::binary);
    stream.seekg(entry.offset);
    stream.read(static_cast<char*>(tensor.data_ptr()), static_cast<std::streamsize>(tensor.nbytes()));
    if (!stream) throw BadInput("cannot read {} from {}", name, path_.string());
    return tensor;
}

NamedTensors TensorFile::readAll() const {
    NamedTensors tensors;
    for (const auto& entry : entries_) tensors[entry.first] = read(entry.first);
    return tensors;
}

void TensorFile::rename(const Rename& rename) {
    for (auto& [stored, entry] : std::exchange(entries_, {})) {
        const std::string name = rename(stored);
        if (name.empty() || entries_.emplace(name, std::move(entry)).second) continue;
        throw BadInput("{} holds {} under two names", path_.string(), name);
    }
}

void writeSafetensors(const fs::path& path, const NamedTensors& tensors) {
    nlohmann::json index{{"__metadata__", {{"format", "pt"}}}};
    size_t offset = 0;
    for (const auto& [name, tensor] : tensors) {
        index[name] = {{"dtype", typeName(tensor.scalar_type())},
                       {"shape", tensor.sizes().vec()},
                       {"data_offsets", {offset, offset + tensor.nbytes()}}};
        offset += tensor.nbytes();
    }
    std::string header = index.dump();
    header.resize((header.size() + 7) / 8 * 8, ' ');  // so that the data is aligned for readers that map it

    const File file(path, O_WRONLY | O_CREAT | O_TRUNC);
    const auto length = std::bit_cast<std::array<char, lengthBytes>>(header.size());
    file.write({length.data(), length.size()});
    file.write(header);
    for (const auto& entry : tensors) {
        const Tensor data = entry.second.detach().cpu().contiguous();
        file.write({static_cast<const char*>(data.const_data_ptr()), data.nbytes()});
    }
}

}  // namespace reelsmith
