#include "trainer/engine/step/metric_means.h"

#include "trainer/base/json.h"

namespace reelsmith {

void MetricMeans::add(const std::string& name, double weightedSum, double weight) {
    sums_[name].first += weightedSum;
    sums_[name].second += weight;
}

std::map<std::string, double> MetricMeans::overRanks(const ProcessGroup& ranks) const {
    std::string own;
    Json::to_msgpack(sums_, own);  // which, unlike JSON's text, has infinity and NaN
    MetricMeans all;
    for (const std::string& received : ranks.allGatherObject(own)) {
        for (const auto& [name, sums] : Json::from_msgpack(received).get<Sums>())
            all.add(name, sums.first, sums.second);
    }
    std::map<std::string, double> means;
    for (const auto& [name, sums] : all.sums_) means[name] = sums.first / sums.second;
    return means;
}

}  // namespace reelsmith
