#include "app/pages/data/captions/caption_rule.h"

#include "trainer/dataset/captions/captions.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// In the form that normalizeCaption() gives captions.
QString normalized(const QString& text) {
    return text.normalized(QString::NormalizationForm_C).replace(QChar::Nbsp, ' ');
}

}  // namespace

CaptionRule::CaptionRule(Action action, const QString& searchText, QString text, bool matchCase,
                         bool wholeWords)
    : action_(action), text_(std::move(text)), isBlank_(searchText.isEmpty()) {
    const QString literal = QRegularExpression::escape(searchText);
    pattern_.setPattern(wholeWords ? "(?<!\\w)" + literal + "(?!\\w)" : literal);
    pattern_.setPatternOptions(
        QRegularExpression::UseUnicodePropertiesOption |
        (matchCase ? QRegularExpression::NoPatternOption : QRegularExpression::CaseInsensitiveOption));
}

CaptionRule CaptionRule::trigger(const QString& word, bool atEnd) {
    const QString trimmed = normalized(word).remove(QRegularExpression("^[\\s,]+|[\\s,]+$"));
    return {atEnd ? Action::Append : Action::Prepend, trimmed, trimmed, false, true};
}

CaptionRule CaptionRule::replacement(const QString& searchText, const QString& replacementText,
                                     bool matchCase, bool wholeWords) {
    return {Action::Replace, normalized(searchText), normalized(replacementText), matchCase, wholeWords};
}

int CaptionRule::rewrite(QString& caption) const {
    if (action_ != Action::Replace) {
        if (caption.contains(pattern_)) return 0;
        if (caption.isEmpty()) {
            caption = text_;
        } else if (action_ == Action::Prepend) {
            caption = text_ + ", " + caption;
        } else {
            caption += (QStringView(u".,;!?").contains(caption.back()) ? " " : ", ") + text_;
        }
        return 1;
    }
    QString result;
    qsizetype done = 0;
    int occurrences = 0;
    for (auto matches = pattern_.globalMatch(caption); matches.hasNext(); ++occurrences) {
        const QRegularExpressionMatch match = matches.next();
        result += caption.mid(done, match.capturedStart() - done) + text_;
        done = match.capturedEnd();
    }
    if (occurrences > 0) caption = result + caption.mid(done);
    return occurrences;
}

int CaptionRule::rewriteLines(QString& caption) const {
    QStringList lines = caption.split('\n');
    int occurrences = 0;
    for (QString& line : lines) occurrences += line.trimmed().isEmpty() ? 0 : rewrite(line);
    caption = lines.join('\n');
    return occurrences;
}

CaptionRule::Outcome CaptionRule::dryRun(const CaptionStore& captionStore, const std::vector<int32_t>& clips,
                                         const std::stop_token& stop) const {
    Outcome outcome;
    for (const int clip : clips) {
        if (isBlank_ || stop.stop_requested()) break;
        const ScannedClip& scanned = captionStore.clips().scanned(clip);
        const bool addsTrigger = action_ != Action::Replace;
        if (addsTrigger && scanned.source->isRegularisation) continue;
        QString caption = toQt(captionStore.caption(clip));
        const bool isForEachLine = addsTrigger && scanned.hasAlternatives;
        const int occurrences =
            isForEachLine && !caption.isEmpty() ? rewriteLines(caption) : rewrite(caption);
        if (occurrences == 0) continue;
        std::string text = normalizeCaption(caption.toStdString());
        if (text == captionStore.caption(clip)) continue;
        if (captionStore.readOnlyReason(clip).empty()) {
            outcome.occurrences += occurrences;
            outcome.changes.push_back({clip, std::move(text)});
        } else {
            ++outcome.locked;
        }
    }
    return outcome;
}

}  // namespace reelsmith
