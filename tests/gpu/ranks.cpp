// Each strategy's gradients on all the GPUs, through NCCL, against those of one rank on the CPU.

#include <future>

#include "tiny_models.h"
#include "trainer/distributed/parallel/strategy.h"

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
    const Store store = Store::inMemory();
    const auto size = static_cast<int>(devices.size());
    std::vector<std::future<Tensor>> results(size);
    for (int rank = 0; rank < size; ++rank) {
        results[rank] = std::async(std::launch::async, [&, rank] {
            const c10::DeviceGuard guard(devices[rank]);
            Log log([](Log::Level, const std::string& message) { fmt::print(stderr, "{}\n", message); });
            DistributedContext dist({.rank = rank, .size = size, .isSingleNode = true},
                                    {.timeout = Seconds(120), .store = store, .sharesConsole = true}, log);
            Tensor result;
            dist.runOnAllRanks([&] { result = work(dist, devices[rank]).cpu(); });
            dist.shutdown();
            return result;
        });
    }
    return results.front().get();
}

/// Of the mean loss of `batches`, in a row. The first layer is frozen, and rests on the host.
Tensor gradients(DistributedContext& dist, Device device, ParallelStrategy::Kind kind, int batches) {
    const int ranks = dist.world().size;
    ParallelStrategy strategy(dist, {kind, ranks % 2 == 0 ? ranks / 2 : 0, {.onHost = true}, device});
    ParameterSet parameters;
    const UNet3DConditionModel unet(Weights(parameters), tinyUnetSizes());
    const auto trains = [](const std::string& name) { return !name.starts_with("conv_in"); };
    strategy.wrap(parameters, trains);
    parameters.residency().load(device, Seed());

    std::vector<LocalShard> shards;
    std::vector<Tensor> held;
    for (const std::string& name : parameters.names()) {
        if (!trains(name)) continue;
        const LocalShard& portion = shards.emplace_back(strategy.localShard(parameters, name));
        fillLocalShard(portion.local, random(name, portion.shape, device) * 0.1, strategy.shardGroup());
        held.push_back(portion.local.requires_grad_(true));
    }
    const ParallelStrategy::Backward backward = strategy.makeBackward(held);
    for (int batch = dist.world().rank; batch < batches; batch += ranks) {
        const Tensor answer =
            unet(random(fmt::format("clip {}", batch), {1, 2, 4, 4, 4}, device),
                 toDevice(at::tensor({500}, at::kLong), device), random("text", {1, 5, 16}, device), {});
        backward(answer.square().mean() * ranks / batches, batch + ranks >= batches);
    }
    std::vector<Tensor> row;
    row.reserve(shards.size());
    for (const LocalShard& portion : shards)
        row.push_back(
            gatherFullTensor({portion.local.grad(), portion.shape}, strategy.shardGroup()).flatten());
    return at::cat(row);
}

/// NCCL takes a GPU for each rank, so with one GPU this is all that can be tried of it.
void checkLoneRank(Checks& checks) {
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
    checkLoneRank(checks);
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
