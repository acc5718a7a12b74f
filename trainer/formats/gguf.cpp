#include "trainer/formats/gguf.h"

#include <array>
#include <fstream>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

constexpr std::string_view ggufMagic = "GGUF";

void expectFileIsNoGguf(const fs::path& file) {
    if (std::error_code unreadable; !fs::is_regular_file(file, unreadable)) return;
    std::array<char, ggufMagic.size()> start{};
    std::ifstream(file, std::ios::binary).read(start.data(), start.size());
    if (looksLikeGguf({start.data(), start.size()})) throw BadInput("{} is {}", file.string(), ggufRefusal);
}

}  // namespace

bool looksLikeGguf(std::string_view start) {
    return start.starts_with(ggufMagic);
}

bool hasGgufName(const std::string& name) {
    return asciiLower(name).ends_with(".gguf");
}

void expectNoGguf(const fs::path& path) {
    expectFileIsNoGguf(path);
    std::error_code noFolder;
    for (const auto& entry : fs::directory_iterator(path, noFolder)) expectFileIsNoGguf(entry.path());
}

}  // namespace reelsmith
