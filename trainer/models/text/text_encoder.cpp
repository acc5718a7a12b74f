#include "trainer/models/text/text_encoder.h"

#include "trainer/models/io/model_files.h"

namespace reelsmith {
namespace {

SentencePieceTokenizer findTokenizer(const TensorFile& file, const std::string& originalFolder) {
    if (file.entries().contains(embeddedTokenizerKey)) {
        const Tensor bytes = file.read(embeddedTokenizerKey);
        return {std::string(static_cast<const char*>(bytes.data_ptr()), bytes.nbytes()), file.path()};
    }
    const fs::path folder = fs::absolute(file.path()).lexically_normal().parent_path();
    for (const fs::path& place :
         {folder, folder / originalFolder, folder / "tokenizer", folder.parent_path() / "tokenizer"}) {
        if (SentencePieceTokenizer::findIn(place)) return SentencePieceTokenizer(place);
    }
    throw BadInput("there is no tokenizer.json, spiece.model or tokenizer.model in or beside {}",
                   file.path().string());
}

}  // namespace

std::optional<JsonFile> findTextEncoderConfig(const TensorFile& file, std::string_view modelType) {
    const fs::path path = file.path().parent_path() / "config.json";
    if (!fs::exists(path)) return std::nullopt;
    JsonFile json(path);
    if (json.get<std::string>("model_type", "") != modelType) return std::nullopt;
    return json;
}

SentencePieceTokenizer openSentencePieceTokenizer(const fs::path& given, const TensorFile& file,
                                                  const TokenizerRequirements& required) {
    SentencePieceTokenizer tokenizer =
        given.empty() ? findTokenizer(file, required.originalFolder) : SentencePieceTokenizer(given);
    try {
        tokenizer.id(required.specialToken);
    } catch (const BadInput& error) {
        throw BadInput("{}, so it is not the tokenizer of {}", error.what(), required.encoderName);
    }
    if (tokenizer.size() > required.vocabSize) {
        throw BadInput("{} has {} tokens, but the text encoder {} has only {}", tokenizer.source().string(),
                       tokenizer.size(), file.path().string(), required.vocabSize);
    }
    // Embedding tables are rounded up a little, but never by this much.
    if (tokenizer.size() < required.vocabSize * 99 / 100 - 128) {
        throw BadInput("{} has {} tokens, so it is not the tokenizer of {}, which has {}",
                       tokenizer.source().string(), tokenizer.size(), file.path().string(),
                       required.vocabSize);
    }
    return tokenizer;
}

}  // namespace reelsmith
