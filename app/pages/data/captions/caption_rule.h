#pragma once

#include <QRegularExpression>

#include <stop_token>

#include "trainer/dataset/captions/caption_store.h"

namespace reelsmith {

/// A bulk edit of captions. The user's text is literal, never a pattern.
class CaptionRule {
public:
    struct Outcome {
        std::vector<CaptionStore::Change> changes;
        int64_t occurrences = 0;  ///< in all captions together
        int64_t locked = 0;       ///< captions that would change, but are read-only
    };

    /// Adds `word` to the captions and alternatives that do not have it yet, as a whole word in any case.
    static CaptionRule trigger(const QString& word, bool atEnd);
    static CaptionRule replacement(const QString& searchText, const QString& replacementText, bool matchCase,
                                   bool wholeWords);

    /// Nothing has been typed to add or to look for.
    bool isBlank() const { return isBlank_; }
    Outcome dryRun(const CaptionStore& captionStore, const std::vector<int32_t>& clips,
                   const std::stop_token& stop = {}) const;

private:
    enum class Action : uint8_t { Prepend, Append, Replace };

    CaptionRule(Action action, const QString& searchText, QString text, bool matchCase, bool wholeWords);
    /// Returns the number of replacements.
    int rewrite(QString& caption) const;
    int rewriteLines(QString& caption) const;

    Action action_;
    QRegularExpression pattern_;
    QString text_;
    bool isBlank_;
};

}  // namespace reelsmith
