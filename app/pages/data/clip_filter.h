#pragma once

#include <stop_token>

#include "app/pages/data/data_request.h"
#include "widgets/data/facet_list.h"
#include "widgets/data/finding_list.h"

namespace reelsmith {

/// The ids in the facet list. Ids from 0 up are bucket indices.
enum Facet : int8_t {
    AllClips = -1,
    Uncaptioned = -2,
    LongCaptions = -3,
    Excluded = -4,
    Warnings = -5,
    Masked = -6,
    Regularisation = -7
};

struct Matches {
    std::vector<int32_t> clips;
    std::vector<FindingList::Row> findings;  ///< for Excluded and Warnings
};

QStringList wordsToFind(const QString& query);
/// Whether each of `words` occurs in `name` or `text`, ignoring case.
bool hasAll(const QStringList& words, const QString& name, const QString& text);

// Both are linear in the number of clips.

/// The facet's items whose name or text contains every word of `query`, ignoring case.
Matches findMatches(const OpenDataset& dataset, const CaptionStore& captionStore, int facet,
                    const QString& query, const std::stop_token& stop);
std::vector<FacetList::Entry> countFacets(const OpenDataset& dataset, const CaptionStore& captionStore);

}  // namespace reelsmith
