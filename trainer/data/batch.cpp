#include "trainer/data/batch.h"

#include <fmt/format.h>

#include "trainer/weights/transfer.h"

namespace reelsmith {

std::map<int, int64_t> Subset::bucketSizes() const {
    std::map<int, int64_t> sizes;
    for (const int64_t index : members) sizes[source->bucket(index)] += source->repeats(index);
    return sizes;
}

std::string Subset::digest() const {
    Seed mixed;
    for (const int64_t index : members) {
        const auto [content, first, end] = source->excerpt(index);
        mixed = mixed / static_cast<int64_t>(content) / first / end / source->repeats(index) /
                source->caption(index);
    }
    return fmt::format("{:016x}", mixed.bits());
}

Batch collate(std::vector<Sample> samples, const std::vector<Visit>& visits, Device device) {
    Batch batch;
    std::map<std::string, std::vector<Tensor>> rows;
    for (size_t i = 0; i < samples.size(); ++i) {
        for (const auto& [name, tensor] : samples[i].tensors) rows[name].push_back(tensor);
        batch.captions.push_back(std::move(samples[i].caption));
        batch.sources.push_back(std::move(samples[i].source));
        batch.seeds.push_back(visits.at(i).seed);
        batch.indices.push_back(visits.at(i).index);
    }
    for (auto& [name, tensors] : rows) {
        if (tensors.size() < samples.size()) continue;
        for (Tensor& tensor : tensors)
            tensor =
                toDevice(tensor, device).to(tensor.is_floating_point() ? at::kFloat : tensor.scalar_type());
        batch.tensors[name] = at::stack(tensors);
    }
    return batch;
}

}  // namespace reelsmith
