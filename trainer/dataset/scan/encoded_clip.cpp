#include "trainer/dataset/scan/encoded_clip.h"

#include "trainer/base/io/local_file.h"
#include "trainer/base/json.h"

namespace reelsmith {
namespace {

constexpr uint64_t maxHeaderBytes = uint64_t{16} << 20U;

struct Header {
    nlohmann::json tensors;
    int64_t dataBytes;
};

Header readHeader(const fs::path& path) {
    const LocalFile file(path);
    uint64_t length = 0;
    unsigned shift = 0;
    for (const unsigned char byte : file.bytes(0, 8))
        length |= uint64_t{byte} << std::exchange(shift, shift + 8);
    if (length > maxHeaderBytes) throw BadInput("it is not a safetensors file of one clip");
    const auto headerBytes = static_cast<int64_t>(length);
    Header header{nlohmann::json::parse(file.bytes(8, headerBytes), nullptr, false),
                  file.size() - 8 - headerBytes};
    if (!header.tensors.is_object()) throw BadInput("it is not a safetensors file, or is cut short");
    return header;
}

std::vector<int> shapeOf(const Header& header, const char* name, std::string_view axes, size_t rank) {
    const nlohmann::json& tensor = header.tensors.at(name);
    const auto type = tensor.at("dtype").get<std::string>();
    if (type != "F32" && type != "F16" && type != "BF16")
        throw BadInput("its {} is {}, not F32, F16 or BF16", name, type);
    const auto shape = tensor.at("shape").get<std::vector<double>>();
    if (shape.size() != rank ||
        !std::ranges::all_of(shape, [](double side) { return side >= 1 && side <= 1e6; }))
        throw BadInput("its {} has the shape {}, not {}", name, tensor.at("shape").dump(), axes);

    double bytes = type == "F32" ? 4 : 2;
    for (const double side : shape) bytes *= side;
    const auto [begin, end] = tensor.at("data_offsets").get<std::array<double, 2>>();
    if (begin < 0 || end - begin != bytes)
        throw BadInput("its {} has a size that does not match its shape", name);
    if (end > static_cast<double>(header.dataBytes)) throw BadInput("it is cut short, within its {}", name);
    return {shape.begin(), shape.end()};
}

ProbeResult describe(const Header& header) {
    const auto found = header.tensors.find("__metadata__");
    if (found == header.tensors.end() || !found->contains("reelsmith_format"))
        throw BadInput("it is not a pre-encoded clip: its metadata has no reelsmith_format");
    if (const auto format = found->at("reelsmith_format").get<std::string>(); format != "1")
        throw BadInput("its reelsmith_format is {}, and this Reelsmith reads 1", format);
    for (const auto& [name, tensor] : header.tensors.items()) {
        if (name != "__metadata__" && name != latentMeanName && name != latentStdName &&
            name != textEmbeddingName)
            throw BadInput("it has a tensor {}, which is none of {}, {} and {}", name, latentMeanName,
                           latentStdName, textEmbeddingName);
    }
    if (!header.tensors.contains(latentMeanName)) throw BadInput("it has no {}", latentMeanName);

    const std::vector<int> latent = shapeOf(header, latentMeanName, "[F,h,w,C]", 4);
    if (header.tensors.contains(latentStdName) && shapeOf(header, latentStdName, "[F,h,w,C]", 4) != latent)
        throw BadInput("its {} and {} differ in shape", latentMeanName, latentStdName);
    const bool hasText = header.tensors.contains(textEmbeddingName);
    return {{.size = {latent[2], latent[1]},
             .frames = latent[0],
             .latentChannels = latent[3],
             .textWidth = hasText ? shapeOf(header, textEmbeddingName, "[T,D]", 2)[1] : 0,
             .mediaType = MediaType::Encoded},
            found->value("caption", "")};
}

}  // namespace

ProbeResult probeEncoded(const fs::path& file) {
    try {
        return describe(readHeader(file));
    } catch (const nlohmann::json::exception&) {
        throw BadInput("its safetensors header is malformed");
    }
}

}  // namespace reelsmith
