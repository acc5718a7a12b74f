#include "trainer/text/clip/open_clip_vocabulary.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"

namespace reelsmith {
namespace {

constexpr size_t mergeCount = 48'894;  // the file has more; these bring the vocabulary to 49,408

std::vector<std::string> readMerges(const fs::path& file) {
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> stream(gzopen(file.c_str(), "rb"), gzclose);
    if (!stream) throw BadInput("cannot read {}: {}", file.string(), std::generic_category().message(errno));
    std::array<char, 1024> line{};
    const auto next = [&] { return gzgets(stream.get(), line.data(), line.size()) != nullptr; };
    next();  // names the version
    std::vector<std::string> merges;
    while (merges.size() < mergeCount) {
        if (!next() || !isUtf8(line.data()) || split(line.data(), ' ').size() != 2)
            throw BadInput("{} is cut short, or is not CLIP's list of merges", file.string());
        merges.push_back(trimmed(line.data()));
    }
    return merges;
}

}  // namespace

// Ids are assigned to the byte symbols in sorted order, the same with </w>, the result of each merge, BOS and
// EOS.
BpeModel readOpenClipVocabulary(const fs::path& file) {
    const std::vector<std::string> merges = readMerges(file);
    std::vector<std::string> tokens(256);
    for (size_t byte = 0; byte < 256; ++byte)
        tokens[byte] = BpeModel::byteToUnicode(static_cast<unsigned char>(byte));
    std::ranges::sort(tokens);
    for (size_t i = 0; i < 256; ++i) tokens.push_back(tokens[i] + "</w>");
    for (const std::string& merge : merges) tokens.push_back(replaceAll(merge, " ", ""));
    tokens.insert(tokens.end(), {"<|startoftext|>", "<|endoftext|>"});
    return {file, tokens, merges};
}

}  // namespace reelsmith
