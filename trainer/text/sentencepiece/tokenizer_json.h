#pragma once

#include "trainer/base/json.h"

namespace reelsmith {

/// A SentencePiece model, and what is left to do around it.
struct SentencePieceModel {
    std::string serialized;        ///< a ModelProto
    bool byteFallback = false;     ///< what has no piece becomes one <0xNN> for each byte
    bool whitespaceSplit = false;  ///< tabs, line ends and the like count as spaces
};

/// The model that transformers' tokenizer.json was made from: Unigram as T5's, or BPE as Gemma's. Throws
/// BadInput for one that is damaged, or has a step that SentencePiece lacks.
SentencePieceModel convertTokenizerJson(const JsonFile& tokenizer);

}  // namespace reelsmith
