#include "app/pages/data/captions/caption_rule.h"

#include "trainer/dataset/captions/captions.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// In the form that normalizeCaption() gives captions.
QString comparable(const QString& text) {
    return text.normalized(QString::NormalizationForm_C).replace(QChar::Nbsp, ' ');
}

}  // namespace

CaptionRule::CaptionRule(Action action, const QString& sought, QString text, bool matchCase, bool wholeWords)
    : action_(action), text_(std::move(text)), isBlank_(sought.isEmpty()) {
    const QString literal = QRegularExpression::escape(sought);
    sought_.setPattern(wholeWords ? "(?<!\\w)" + literal + "(?!\\w)" : literal);
    sought_.setPatternOptions(
        QRegularExpression::UseUnicodePropertiesOption |
        (matchCase ? QRegularExpression::NoPatternOption : QRegularExpression::CaseInsensitiveOption));
}

CaptionRule CaptionRule::trigger(const QString& word, bool atEnd) {
    const QString bare = comparable(word).remove(QRegularExpression("^[\\s,]+|[\\s,]+$"));
    return {atEnd ? Action::Append : Action::Prepend, bare, bare, false, true};
}

CaptionRule CaptionRule::replacement(const QString& sought, const QString& with, bool matchCase,
                                     bool wholeWords) {
    return {Action::Replace, comparable(sought), comparable(with), matchCase, wholeWords};
}

int CaptionRule::rewrite(QString& caption) const {
    if (action_ != Action::Replace) {
        if (caption.contains(sought_)) return 0;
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
    int places = 0;
    for (auto matches = sought_.globalMatch(caption); matches.hasNext(); ++places) {
        const QRegularExpressionMatch match = matches.next();
        result += caption.mid(done, match.capturedStart() - done) + text_;
        done = match.capturedEnd();
    }
    if (places > 0) caption = result + caption.mid(done);
    return places;
}

CaptionRule::Outcome CaptionRule::dryRun(const CaptionStore& captionStore, const std::vector<int32_t>& clips,
                                         const std::stop_token& stop) const {
    Outcome outcome;
    for (const int clip : clips) {
        if (isBlank_ || stop.stop_requested()) break;
        QString caption = toQt(captionStore.caption(clip));
        const int places = rewrite(caption);
        if (places == 0) continue;
        std::string text = normalizeCaption(caption.toStdString());
        if (text == captionStore.caption(clip)) continue;
        if (captionStore.readOnlyReason(clip).empty()) {
            outcome.places += places;
            outcome.changes.push_back({clip, std::move(text)});
        } else {
            ++outcome.locked;
        }
    }
    return outcome;
}

}  // namespace reelsmith
