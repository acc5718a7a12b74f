#include "trainer/dataloader/trigger_word.h"

#include "trainer/base/text/strings.h"

namespace reelsmith {

TriggerWord TriggerWord::from(const Config& config) {
    const std::string word = trimmed(config.valueOr<std::string>("data.trigger_word", ""));
    return {word, !word.empty() && config.text("train.text") == "checked"};
}

std::string withTriggerWord(const std::string& caption, const std::string& word, const Tokenize& tokenize) {
    if (word.empty()) return caption;
    const auto isInWord = [&](size_t i) {
        return i < caption.size() && std::isalnum(static_cast<unsigned char>(caption[i])) != 0;
    };
    for (size_t at = caption.find(word); at != std::string::npos; at = caption.find(word, at + 1)) {
        if ((at > 0 && isInWord(at - 1)) || isInWord(at + word.size())) continue;
        // The word is not truncated if text after it still changes the tokens.
        const std::string prefix = caption.substr(0, at + word.size());
        if (at == 0 || !tokenize || tokenize(prefix + " a") != tokenize(prefix)) return caption;
        break;
    }
    return caption.empty() ? word : word + ", " + caption;
}

bool enforcesTriggerWord(const Config& config) {
    return TriggerWord::from(config).isEnforced;
}

}  // namespace reelsmith
