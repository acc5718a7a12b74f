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

/// The first place where `word` is not part of a longer one.
size_t findWholeWord(std::string_view caption, std::string_view word) {
    const auto isInWord = [&](size_t i) {
        return i < caption.size() && std::isalnum(static_cast<unsigned char>(caption[i])) != 0;
    };
    size_t at = caption.find(word);
    while (at != std::string_view::npos && ((at > 0 && isInWord(at - 1)) || isInWord(at + word.size())))
        at = caption.find(word, at + 1);
    return at;
}

/// Also without the comma or space that each would leave over.
std::string withoutPlaceholders(std::string caption) {
    for (size_t at = findPlaceholder(caption); at != std::string::npos; at = findPlaceholder(caption)) {
        std::string before = trimmed(caption.substr(0, at));
        std::string after = trimmed(caption.substr(at + placeholder.size()));
        if (after.starts_with(',') && (before.empty() || before.ends_with(',')))
            after = trimmed(after.substr(1));
        if (after.empty() && before.ends_with(',')) before.pop_back();
        if (!after.starts_with(',') && !after.starts_with('.')) before += ' ';
        caption = trimmed(before + after);
    }
    return caption;
}

}  // namespace

TriggerWord TriggerWord::from(const Config& config) {
    return {trimmed(config.valueOr<std::string>("data.trigger_word", "")),
            config.valueOr<std::string>("train.text", "as_given") == "checked"};
}

bool TriggerWord::isMissingFor(std::string_view caption) const {
    return isChecked && !isWithheld && word.empty() && findPlaceholder(caption) != std::string_view::npos;
}

bool TriggerWord::occursIn(std::string_view text) const {
    return !word.empty() && (findWholeWord(text, word) != std::string_view::npos ||
                             (isChecked && findPlaceholder(text) != std::string_view::npos));
}

std::string TriggerWord::applyTo(std::string caption, const Tokenize& tokenize) const {
    if (isWithheld && isChecked) return withoutPlaceholders(std::move(caption));
    if (word.empty()) return caption;
    for (size_t at = findPlaceholder(caption); isChecked && at != std::string::npos;
         at = findPlaceholder(caption, at + word.size()))
        caption.replace(at, placeholder.size(), word);
    if (const size_t at = findWholeWord(caption, word); at != std::string::npos) {
        // The word is not truncated if text after it still changes the tokens.
        const std::string prefix = caption.substr(0, at + word.size());
        if (at == 0 || !isChecked || !tokenize || tokenize(prefix + " a") != tokenize(prefix)) return caption;
    }
    return caption.empty() ? word : word + ", " + caption;
}

}  // namespace reelsmith
