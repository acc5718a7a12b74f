#pragma once

#include "trainer/config/config.h"
#include "trainer/dataloader/encoders.h"

namespace reelsmith {

/// A word that every caption gets.
struct TriggerWord {
    std::string word;  ///< empty for none
    /// It must survive truncation, and a pre-encoded clip's own embedding, which may lack it, is not used.
    bool isEnforced = false;

    static TriggerWord from(const Config& config);
};

/// `caption` with `word` and a comma in front, unless it already has that word. With `tokenize`, a word that
/// the tokenizer truncates does not count.
std::string withTriggerWord(const std::string& caption, const std::string& word,
                            const Tokenize& tokenize = {});

bool enforcesTriggerWord(const Config& config);

}  // namespace reelsmith
