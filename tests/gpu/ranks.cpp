// Each strategy's gradients on all the GPUs, through NCCL, against those of one rank on the CPU.

#include "passes.h"
#include "tiny_models.h"
#include "trainer/distributed/thread_ranks.h"

#ifdef REELSMITH_CUDA
#include <c10/cuda/CUDAFunctions.h>
#endif

namespace reelsmith::gpu {
namespace {

std::vector<Device> devicesLike(Device device) {
    if (device.is_cpu()) return {device, device};
    std::vector<Device> devices;
#ifdef REELSMITH_CUDA
    while (std::ssize(devices) < c10::cuda::device_count()) devices.emplace_back(at::kCUDA, devices.size());
#endif
    return devices;
}

/// Runs `work` on a thread for each device, and gives rank 0's result.
Tensor onRanks(const std::vector<Device>& devices,
               const std::function<Tensor(DistributedContext&, Device)>& work) {
    Log log([](Log::Level, const std::string& message) { fmt::print(stderr, "{}\n", message); });
    std::vector<Tensor> results(devices.size());
    spawnThreadRanks(static_cast<int>(devices.size()), Seconds(120), log, [&](DistributedContext& dist) {
        const int rank = dist.world().rank;
        const c10::DeviceGuard guard(devices[rank]);
        dist.runOnAllRanks([&] { results[rank] = work(dist, devices[rank]).cpu(); });
    });
    return results.front();
}

/// Of the mean loss of `batches`, in a row. The first layer is frozen, and is offloaded to the host.
Tensor gradients(DistributedContext& dist, Device device, ParallelStrategy::Kind kind, int batches) {
    const int ranks = dist.world().size;
    ParallelStrategy strategy(dist, {kind, ranks % 2 == 0 ? ranks / 2 : 0, {.onHost = true}, device});
    ParameterSet parameters;
    const UNet3DConditionModel unet(Weights(parameters), tinyUnetSizes());
    const auto trains = [](const std::string& name) { return !name.starts_with("conv_in"); };
    strategy.wrap(parameters, trains);
    parameters.residency().load(device, Seed());

    std::vector<LocalShard> shards;
    std::vector<Tensor> trained;
    for (const std::string& name : parameters.names()) {
        if (!trains(name)) continue;
        const LocalShard& shard = shards.emplace_back(strategy.localShard(parameters, name));
        fillLocalShard(shard.local, random(name, shard.shape, device) * 0.1, strategy.shardGroup());
        trained.push_back(shard.local.requires_grad_(true));
    }
    const auto lossOf = [&](int64_t microBatch) {
        const std::string clip = fmt::format("clip {}", microBatch * ranks + dist.world().rank);
        return unet(random(clip, {1, 2, 4, 4, 4}, device), toDevice(at::tensor({500}, at::kLong), device),
                    random("text", {1, 5, 16}, device), {})
            .square()
            .mean();
    };
    forwardBackward({device}, strategy.makeBackward(trained), lossOf, batches / ranks);
    std::vector<Tensor> row;
    row.reserve(shards.size());
    for (const LocalShard& shard : shards)
        row.push_back(gatherFullTensor({shard.local.grad(), shard.shape}, strategy.shardGroup()).flatten());
    return at::cat(row);
}

/// NCCL takes a GPU for each rank, so with one GPU this is all that can be tried of it.
void checkSingleRank(Checks& checks) {
    const Store store = Store::inMemory();
    Watchdog watchdog(store,
                      {0, {"rank 0"}, "the store", Seconds(120), [](const std::string&) { std::abort(); }});
    const ProcessGroup group(store, 0, 1, loopback, watchdog);
    const Tensor values = random("values", {1000}, checks.device());
    const Tensor weight = at::zeros_like(values).requires_grad_(true);
    DdpReducer({weight}, group).backward((weight * values).sum(), /*isLast=*/true);
    checks.compare("a gradient through a group of one", weight.grad(), values, 0);
}

}  // namespace

void checkRanks(Checks& checks) {
    initDistributed(/*isSingleNode=*/true);
    checkSingleRank(checks);
    const std::vector<Device> devices = devicesLike(checks.device());
    const auto batches = static_cast<int>(2 * devices.size());
    const auto under = [&](const char* name, const std::vector<Device>& ranks) {
        return onRanks(ranks, [&](DistributedContext& dist, Device device) {
            return gradients(dist, device, ParallelStrategy::parseKind(name), batches);
        });
    };
    const Tensor exact = under("ddp", {at::kCPU});
    if (devices.size() == 1) Checks::skip("traffic between GPUs", "there is only one");
    for (const char* name : {"ddp", "zero2", "full", "hybrid"})
        checks.compare(
            fmt::format("{} on {} × {}", name, devices.size(), c10::DeviceTypeName(checks.device().type())),
            under(name, devices), exact, 1e-4);
}

}  // namespace reelsmith::gpu
