#include "trainer/weights/files/safetensors.h"

#include <fcntl.h>

#include <bit>

#include "trainer/base/json.h"
#include "trainer/formats/io/byte_reader.h"
#include "trainer/formats/io/mapped_file.h"
#include "trainer/formats/safetensors_header.h"
#include "trainer/weights/files/scalar_types.h"

namespace reelsmith {

std::map<std::string, std::string> safetensorsMetadata(const fs::path& path) {
    const MappedFile file(path);
    if (!looksLikeSafetensors(file.bytes())) return {};
    ByteReader reader(file.bytes());
    const auto length = reader.read<uint64_t>();
    const auto header =
        nlohmann::json::parse(reader.rest().substr(0, length), nullptr, /*allow_exceptions=*/false);
    std::map<std::string, std::string> texts;
    if (!header.contains("__metadata__")) return texts;
    for (const auto& [name, value] : header.at("__metadata__").items()) {
        if (value.is_string()) texts[name] = value;
    }
    return texts;
}

void writeSafetensors(const fs::path& path, const NamedTensors& tensors,
                      const std::map<std::string, std::string>& metadata) {
    writeSafetensors(path, tensors, [&](const std::string& name) { return tensors.at(name); }, metadata);
}

void writeSafetensors(const fs::path& path, const NamedTensors& layout,
                      const std::function<Tensor(const std::string&)>& fetch,
                      const std::map<std::string, std::string>& metadata) {
    nlohmann::json index{{"__metadata__", {{"format", "pt"}}}};
    for (const auto& [name, value] : metadata) index["__metadata__"][name] = value;
    size_t offset = 0;
    for (const auto& [name, tensor] : layout) {
        index[name] = {{"dtype", elementTypeOf(tensor.scalar_type()).safetensors},
                       {"shape", tensor.sizes().vec()},
                       {"data_offsets", {offset, offset + tensor.nbytes()}}};
        offset += tensor.nbytes();
    }
    std::string header = index.dump();
    header.resize((header.size() + 7) / 8 * 8, ' ');  // so that the data is aligned for readers that map it

    const File file(path, O_WRONLY | O_CREAT | O_TRUNC);
    const auto length = std::bit_cast<std::array<char, sizeof(uint64_t)>>(header.size());
    file.write({length.data(), length.size()});
    file.write(header);
    for (const auto& entry : layout) {
        const Tensor data = fetch(entry.first).detach().cpu().contiguous();
        file.write({static_cast<const char*>(data.const_data_ptr()), data.nbytes()});
    }
}

}  // namespace reelsmith
