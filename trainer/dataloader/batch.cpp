#include "trainer/dataloader/batch.h"

#include <fmt/format.h>

#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

/// Bytes [F,H,W,3], with the filter of Framing::linear.
Tensor resized(const Tensor& video, const Tensor& size) {
    const int* sides = size.data_ptr<int>();
    const Tensor images = video.permute({0, 3, 1, 2}).to(at::kFloat);
    return at::_upsample_bilinear2d_aa(images, {sides[0], sides[1]}, /*align_corners=*/false)
        .round_()
        .to(at::kByte)
        .permute({0, 2, 3, 1});
}

}  // namespace

std::string SampleSource::drawCaption(const SampleRequest& request) const {
    return drawOne(alternatives(request.index), request);
}

std::string SampleSource::drawOne(std::vector<std::string> captions, const SampleRequest& request) {
    return std::move(captions[(request.seed / "caption").randint(std::ssize(captions))]);
}

std::map<int, int64_t> Subset::bucketSizes() const {
    std::map<int, int64_t> sizes;
    for (const int64_t index : members) sizes[source->bucket(index)] += source->repeats(index);
    return sizes;
}

int64_t Subset::clipCount() const {
    return std::ranges::count_if(members, [&](int64_t index) { return !source->isCopy(index); });
}

std::string Subset::digest() const {
    Seed mixed;
    for (const int64_t index : members) {
        const auto [content, first, end] = source->frameRange(index);
        mixed = mixed / static_cast<int64_t>(content) / first / end / source->repeats(index) /
                source->caption(index);
        if (const std::string key = source->sourceKey(index); !key.empty()) mixed = mixed / key;
    }
    return fmt::format("{:016x}", mixed.bits());
}

void upload(NamedTensors& tensors, Device device) {
    const auto size = tensors.extract(targetSizeKey);
    for (auto& [name, tensor] : tensors)
        tensor = toDevice(tensor, device).to(tensor.is_floating_point() ? at::kFloat : tensor.scalar_type());
    if (size) tensors.at("video") = resized(tensors.at("video"), size.mapped());
}

Batch collate(std::vector<Sample> samples, const std::vector<SampleRequest>& requests, Device device) {
    Batch batch;
    std::map<std::string, std::vector<Tensor>> rows;
    for (size_t i = 0; i < samples.size(); ++i) {
        upload(samples[i].tensors, device);
        for (const auto& [name, tensor] : samples[i].tensors) rows[name].push_back(tensor);
        batch.captions.push_back(std::move(samples[i].caption));
        batch.sources.push_back(std::move(samples[i].source));
        batch.seeds.push_back(requests.at(i).seed);
        batch.indices.push_back(requests.at(i).index);
    }
    if (!requests.empty()) batch.globalBatchSeed = requests.front().globalBatchSeed.value_or(Seed());
    for (const auto& [name, tensors] : rows) {
        if (tensors.size() == samples.size()) batch.tensors[name] = at::stack(tensors);
    }
    return batch;
}

}  // namespace reelsmith
