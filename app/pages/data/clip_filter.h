#pragma once

#include <stop_token>

#include "app/pages/data/data_request.h"
#include "widgets/data/facet_list.h"
#include "widgets/data/finding_list.h"

namespace reelsmith {

/// The ids in the list of facets. From 0 on, they are the numbers of buckets.
enum Facet : int8_t { AllClips = -1, Uncaptioned = -2, LongCaptions = -3, LeftOut = -4, Remarks = -5 };

struct Matches {
    std::vector<int32_t> clips;
    std::vector<FindingList::Row> findings;  ///< for LeftOut and Remarks
};

QStringList wordsToFind(const QString& query);
/// Whether each of `words` is in one text or the other, in any case.
bool hasAll(const QStringList& words, const QString& name, const QString& text);

// Both go through every clip.

/// What the facet holds that has every word of `query` in its name or its text, in any case.
Matches findMatches(const OpenDataset& dataset, const CaptionStore& captionStore, int facet,
                    const QString& query, const std::stop_token& stop);
std::vector<FacetList::Entry> countFacets(const OpenDataset& dataset, const CaptionStore& captionStore);

}  // namespace reelsmith
