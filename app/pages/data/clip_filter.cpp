#include "app/pages/data/clip_filter.h"

#include <algorithm>
#include <numeric>

#include "trainer/dataset/captions/captions.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

bool isIn(int facet, const CaptionStore& captionStore, int clip, int tokens) {
    if (facet >= 0) return captionStore.clips().clip(clip).bucket == facet;
    const ScannedClip& scanned = captionStore.clips().scanned(clip);
    if (scanned.isCopy()) return false;  // a clip is in a bucket for each resolution, and elsewhere once
    if (facet == Masked) return scanned.mask != nullptr;
    if (facet == Regularisation) return scanned.source->isRegularisation;
    if (facet == Uncaptioned) return captionStore.lacksCaption(clip);
    if (facet == LongCaptions)
        return std::ssize(captionStore.caption(clip)) > tokens &&
               countWords(captionStore.caption(clip), scanned.hasAlternatives) > tokens;
    return facet == AllClips;
}

void addBuckets(std::vector<FacetList::Entry>& entries, const ClipDataset& clips) {
    const std::vector<Bucket>& buckets = clips.buckets();
    if (buckets.empty()) return;
    std::vector<int> order(buckets.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](int number) { return std::pair(-std::ssize(buckets[number].members), number); });
    entries.reserve(entries.size() + 1 + order.size());
    entries.push_back({FacetList::tr("Buckets")});
    for (const int number : order) {
        const auto& [size, frames, encoded, members] = buckets[number];
        entries.push_back(
            {.title = QString("%1×%2×%3").arg(size.width).arg(size.height).arg(frames) +
                      (encoded ? FacetList::tr(" latents") : QString()),
             .id = number,
             .count = std::ssize(members),
             .tip = FacetList::tr("Width × height × frames. Each batch comes from one bucket."),
             .fraction = static_cast<double>(members.size()) / static_cast<double>(clips.size())});
    }
}

}  // namespace

QStringList wordsToFind(const QString& query) {
    return query.normalized(QString::NormalizationForm_C).split(' ', Qt::SkipEmptyParts);
}

bool hasAll(const QStringList& words, const QString& name, const QString& text) {
    return std::ranges::all_of(words, [&](const QString& word) {
        return name.contains(word, Qt::CaseInsensitive) || text.contains(word, Qt::CaseInsensitive);
    });
}

Matches findMatches(const OpenDataset& dataset, const CaptionStore& captionStore, int facet,
                    const QString& query, const std::stop_token& stop) {
    const QStringList words = wordsToFind(query);
    Matches matches;
    if (facet == Excluded || facet == Warnings) {
        for (const auto& [path, reason] :
             facet == Excluded ? dataset.overview.skipped : dataset.overview.warnings) {
            FindingList::Row row{dataset.nameOf(path), toQt(reason)};
            if (hasAll(words, row.file, row.reason)) matches.findings.push_back(std::move(row));
        }
        return matches;
    }
    for (int clip = 0; clip < captionStore.clips().size() && !stop.stop_requested(); ++clip) {
        if (isIn(facet, captionStore, clip, dataset.captionTokens) &&
            (words.isEmpty() || hasAll(words, dataset.nameOf(captionStore.clips().scanned(clip).path),
                                       toQt(captionStore.caption(clip))))) {
            matches.clips.push_back(clip);
        }
    }
    return matches;
}

std::vector<FacetList::Entry> countFacets(const OpenDataset& dataset, const CaptionStore& captionStore) {
    const auto count = [&](Facet facet) {
        return std::ssize(findMatches(dataset, captionStore, facet, {}, {}).clips);
    };
    const auto tr = [](const char* text) { return FacetList::tr(text); };
    std::vector<FacetList::Entry> entries{
        {tr("All clips"), AllClips, captionStore.clips().scan().clipCount(),
         tr("Every clip that training would use")},
        {tr("Masked"), Masked, count(Masked), tr("These train only where their masks are white")},
        {tr("Regularisation"), Regularisation, count(Regularisation),
         tr("These train without the trigger word, and are neither validated on nor previewed")},
        {tr("No caption"), Uncaptioned, count(Uncaptioned),
         tr("These train with %1").arg(toQt(dataset.trigger.emptyCaptionName())), true},
        {tr("Long captions"), LongCaptions, count(LongCaptions),
         tr("More than %1 words and marks, so the text encoder would cut them off")
             .arg(dataset.captionTokens)},
        {tr("Left out"), Excluded, std::ssize(dataset.overview.skipped),
         tr("Files that training would not use, and why"), true},
        {tr("Warnings"), Warnings, std::ssize(dataset.overview.warnings),
         tr("What is used, but perhaps not as you expect")},
    };
    if (!dataset.usesCaptions)
        std::erase_if(entries,
                      [](const auto& entry) { return entry.id == Uncaptioned || entry.id == LongCaptions; });
    std::erase_if(entries, [](const auto& entry) {
        return (entry.id == Masked || entry.id == Regularisation) && entry.count == 0;
    });
    addBuckets(entries, captionStore.clips());
    return entries;
}

}  // namespace reelsmith
