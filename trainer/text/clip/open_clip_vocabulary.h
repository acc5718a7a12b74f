#pragma once

#include "trainer/text/clip/bpe_model.h"

namespace reelsmith {

/// CLIP's vocabulary from bpe_simple_vocab_16e6.txt.gz, which lists only merges. Throws BadInput.
BpeModel readOpenClipVocabulary(const fs::path& file);

}  // namespace reelsmith
