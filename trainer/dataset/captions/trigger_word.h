#pragma once

#include <functional>

#include "trainer/config/config.h"
#include "trainer/dataset/sources/source_options.h"

namespace reelsmith {

using Tokenize = std::function<std::vector<int64_t>(const std::string&)>;

/// A word that every caption gets.
struct TriggerWord {
    std::string word;         ///< empty for none
    bool isChecked = true;    ///< false if train.text is as_given
    bool isWithheld = false;  ///< there is no word, and [trigger] is removed

    static TriggerWord from(const Config& config);
    /// For the captions of `source`, which get no word if it is for regularisation.
    TriggerWord of(const SourceOptions& source) const {
        return source.isRegularisation ? TriggerWord{"", isChecked, true} : *this;
    }

    /// It must survive truncation, and a pre-encoded clip's own embedding, which may lack it, is not used.
    bool isEnforced() const { return isChecked && !word.empty(); }
    /// Whether `caption` has a [trigger] that there is no word for.
    bool isMissingFor(std::string_view caption) const;
    /// Whether `text` has the word, or a [trigger] that stands for it.
    bool occursIn(std::string_view text) const;
    /// What a clip without a caption trains with, for messages.
    std::string_view emptyCaptionName() const {
        return word.empty() ? "the empty prompt" : "the trigger word alone";
    }

    /// `caption` with the word in place of [trigger], and with the word and a comma in front unless it then
    /// has the word. With `tokenize`, an enforced word that the tokenizer truncates does not count.
    std::string applyTo(std::string caption, const Tokenize& tokenize = {}) const;
};

}  // namespace reelsmith
