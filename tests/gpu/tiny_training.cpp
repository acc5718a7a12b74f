#include "tiny_training.h"

#include "trainer/nn/autocast.h"
#include "trainer/nn/recompute.h"

namespace reelsmith::gpu {
namespace {

std::vector<AdamW::Member> membersOf(const NamedTensors& tensors) {
    std::vector<AdamW::Member> members;
    for (const auto& [name, tensor] : tensors) members.push_back({name, tensor});
    return members;
}

}  // namespace

TinyTraining::TinyTraining(const Options& options)
    : options_(options),
      unet_(tinyUnet(options.device)),
      vae_(tinyAutoencoder(options.device)),
      text_(tinyClipText(options.device)),
      schedule_(JsonFile("scheduler_config.json", nlohmann::json::object())),
      optimizer_(membersOf(trained()), {.eightBit = options.eightBit}),
      average_(trained()) {}

NamedTensors TinyTraining::trained() const {
    NamedTensors tensors = unet_.parameters.tensors();
    tensors.merge(vae_.parameters.tensors());
    tensors.merge(text_.parameters.tensors());
    return tensors;
}

Tensor TinyTraining::loss() const {
    const Device device = options_.device;
    const Autocast autocast(device.type(), options_.precision);
    const Recomputing recomputing(options_.recompute);
    const std::vector seeds{Seed(1), Seed(2)};
    const std::vector<int64_t> timesteps{120, 870};

    const Tensor bytes = at::randint(256, {2, 2, 8, 8, 3}, makeGenerator(Seed()), at::kByte);
    const Posterior posterior = vae_.network.encode(toDevice(bytes, device).to(at::kFloat) / 127.5 - 1);
    const auto noise = [&](std::string_view purpose) {
        return gaussianRows(seeds, purpose, posterior.mean.sizes().slice(1), device);
    };
    const auto [noisy, target] =
        schedule_.corrupt(posterior.sample(noise("posterior")), noise("noise"), timesteps);
    const Tensor answer = unet_.network(noisy, toDevice(at::tensor(timesteps), device),
                                        text_.network(tokenIds(device)), {options_.dropout, seeds});
    return schedule_.loss(answer, target, timesteps, /*gamma=*/5);
}

TinyTraining::Metrics TinyTraining::computeGradients(double lossScale) {
    const Tensor value = loss();
    (value * lossScale).backward();
    return {value.detach(), optimizer_.clipGradients(1, lossScale)};
}

void TinyTraining::update() {
    optimizer_.step(2e-4, 0.01);
    average_.update(0.9);
}

}  // namespace reelsmith::gpu
