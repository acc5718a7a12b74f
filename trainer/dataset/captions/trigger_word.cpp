#include "trainer/dataset/captions/trigger_word.h"

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

constexpr std::string_view placeholder = "[trigger]";

/// In any case.
size_t findPlaceholder(std::string_view caption, size_t from = 0) {
    size_t at = caption.find('[', from);
    while (at != std::string_view::npos &&
           asciiLower(std::string(caption.substr(at, placeholder.size()))) != placeholder)
        at = caption.find('[', at + 1);
    return at;
}

}  // namespace

TriggerWord TriggerWord::from(const Config& config) {
    return {trimmed(config.valueOr<std::string>("data.trigger_word", "")),
            config.valueOr<std::string>("train.text", "as_given") == "checked"};
}

bool TriggerWord::isMissingFor(std::string_view caption) const {
    return isChecked && word.empty() && findPlaceholder(caption) != std::string_view::npos;
}

std::string TriggerWord::applyTo(std::string caption, const Tokenize& tokenize) const {
    if (word.empty()) return caption;
    for (size_t at = findPlaceholder(caption); isChecked && at != std::string::npos;
         at = findPlaceholder(caption, at + word.size()))
        caption.replace(at, placeholder.size(), word);
    const auto isInWord = [&](size_t i) {
        return i < caption.size() && std::isalnum(static_cast<unsigned char>(caption[i])) != 0;
    };
    for (size_t at = caption.find(word); at != std::string::npos; at = caption.find(word, at + 1)) {
        if ((at > 0 && isInWord(at - 1)) || isInWord(at + word.size())) continue;
        // The word is not truncated if text after it still changes the tokens.
        const std::string prefix = caption.substr(0, at + word.size());
        if (at == 0 || !isChecked || !tokenize || tokenize(prefix + " a") != tokenize(prefix)) return caption;
        break;
    }
    return caption.empty() ? word : word + ", " + caption;
}

}  // namespace reelsmith
