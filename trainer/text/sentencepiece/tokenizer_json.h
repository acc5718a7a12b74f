#pragma once

#include "trainer/base/json.h"

namespace reelsmith {

/// A SentencePiece model, and the steps that have to be applied around it.
struct SentencePieceModel {
    std::string serialized;        ///< a ModelProto
    bool byteFallback = false;     ///< unknown text becomes one <0xNN> for each byte
    bool whitespaceSplit = false;  ///< tabs, line ends and the like count as spaces
};

/// Converts transformers' tokenizer.json back to a SentencePiece model: Unigram as for T5, or BPE as for
/// Gemma. Throws BadInput if it is damaged or has a step that SentencePiece lacks.
SentencePieceModel convertTokenizerJson(const JsonFile& tokenizer);

}  // namespace reelsmith
