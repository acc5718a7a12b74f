#include "trainer/estimate/duration.h"

#include <torch/csrc/autograd/autograd.h>

#include "trainer/base/stopwatch.h"
#include "trainer/engine/schedule.h"
#include "trainer/ops/ops.h"
#include "trainer/optim/optimizer_options.h"

namespace reelsmith {
namespace {

using Kind = KernelClass::Kind;

/// A real operation, and how much work it is.
struct Benchmark {
    std::function<void()> run;
    double amount = 0;
};

/// Runs `forward` and its backward pass, which is twice the work, or for attention two and a half times.
std::function<void()> forwardAndBackward(const std::vector<Tensor>& inputs,
                                         const std::function<Tensor()>& forward) {
    return [=] {
        const Tensor output = forward();
        torch::autograd::grad({output}, inputs, {output.detach()});
    };
}

/// The speed of a device at each kind of work, timed when it is first asked for.
class KernelTimer {
public:
    KernelTimer(const Compute& compute, const OptimizerOptions& optimizer)
        : options_(at::device(compute.device).dtype(compute.precision)), optimizer_(optimizer) {}

    double seconds(const Workload& work) {
        double sum = 0;
        for (const auto& [kernel, amount] : work) {
            if (amount <= 0) continue;
            if (!perUnit_.contains(kernel)) perUnit_[kernel] = measure(kernel);
            sum += amount * perUnit_[kernel];
        }
        return sum;
    }

private:
    /// With operands that grow until the device is busy with them, unless it is too slow for that.
    double measure(const KernelClass& kernel) const {
        constexpr double longEnough = 0.003;
        const bool grows = kernel.kind != Kind::MemoryBound;
        const int64_t largestScale = options_.device().is_cpu() ? 64 : 1024;
        for (int64_t scale = 1;; scale *= 4) {
            const Benchmark benchmark = benchmarkOf(kernel, scale);
            benchmark.run();  // the first time chooses or compiles a kernel
            const double once = time(benchmark, 1);
            if (grows && once < longEnough && scale < largestScale) continue;
            const auto repeats = static_cast<int>(std::clamp(2 * longEnough / once, 1.0, 100.0));
            std::array rounds{once, time(benchmark, repeats), time(benchmark, repeats)};
            std::ranges::sort(rounds);
            return rounds[1] / benchmark.amount;
        }
    }

    double time(const Benchmark& benchmark, int repeats) const {
        const auto synchronize = [&] {
            if (!options_.device().is_cpu()) at::zeros({}, options_).item();
        };
        synchronize();
        const Stopwatch watch;
        for (int i = 0; i < repeats; ++i) benchmark.run();
        synchronize();
        return watch.seconds() / repeats;
    }

    Tensor ones(at::IntArrayRef shape) const { return at::ones(shape, options_).requires_grad_(true); }

    Benchmark benchmarkOf(const KernelClass& kernel, int64_t scale) const {
        const int64_t size = kernel.size;
        const auto times = [](const Tensor& x, int64_t each) {
            return static_cast<double>(x.numel() * each);
        };
        switch (kernel.kind) {
            case Kind::Matmul: {
                const Tensor x = ones({128 * scale, size});
                const Tensor weight = ones({size, size});
                return {forwardAndBackward({x, weight}, [=] { return ops::linear(x, weight); }),
                        times(x, 6 * size)};
            }
            case Kind::Convolution: {
                const Tensor x = ones({2 * scale, 16, 16, size});
                const Tensor weight = ones({size, size, 3, 3});
                const Tensor bias = at::zeros({size}, options_);
                return {forwardAndBackward({x, weight}, [=] { return ops::conv2d(x, weight, bias, 1, 1); }),
                        times(x, 54 * size)};
            }
            case Kind::Attention: {
                const Tensor x = ones({scale * std::max<int64_t>(256 / size, 1), 2, size, kernel.depth});
                return {forwardAndBackward({x}, [=] { return at::scaled_dot_product_attention(x, x, x); }),
                        times(x, 14 * size)};
            }
            case Kind::Norm: {
                const Tensor x = ones({2 * scale, 16, 16, 128}).permute({0, 3, 1, 2}).to(at::kFloat);
                return {forwardAndBackward({x}, [=] { return at::group_norm(x, 32); }), times(x, 3)};
            }
            case Kind::LayoutCopy: {
                const Tensor x = ones({64 * scale, 256, 3, 3}).detach();
                return {[x] { x.contiguous(at::MemoryFormat::ChannelsLast); }, times(x, 1)};
            }
            case Kind::MemoryBound: {
                const Tensor x = at::ones({size / 12}, options_.dtype(at::kFloat));
                return {[x, y = x.clone()] { at::silu(x + y); }, static_cast<double>(5 * x.nbytes())};
            }
            case Kind::Random: {
                const Tensor x = at::empty({65536 * scale}, options_.dtype(at::kFloat));
                return {[x, generator = makeGenerator(Seed(), x.device())] { x.uniform_(0, 1, generator); },
                        static_cast<double>(x.numel())};
            }
            case Kind::Optimizer: break;
        }
        return optimizerBenchmark(65536 * scale);
    }

    Benchmark optimizerBenchmark(int64_t elements) const {
        const Tensor weight = at::ones({elements / 256, 256}, options_.dtype(at::kFloat));
        const std::shared_ptr<Optimizer> optimizer = makeOptimizer({{.parameter = weight}}, optimizer_);
        const auto update = [=, gradient = at::ones_like(weight)] {
            weight.mutable_grad() = gradient.fill_(1);  // a step may overwrite it
            optimizer->clipGradNorm(1);
            optimizer->step(1e-4, 0);
        };
        return {update, static_cast<double>(elements)};
    }

    at::TensorOptions options_;
    OptimizerOptions optimizer_;
    std::map<KernelClass, double> perUnit_;
};

/// How often something falls due after `stepsDone`, with the start and the end of the run.
double timesDue(const Job& job, Interval every, int64_t stepsDone) {
    return static_cast<double>(every.countThrough(job.plan.totalSteps() - 1) - every.countThrough(stepsDone) +
                               (stepsDone == 0 ? 2 : 1));
}

}  // namespace

Duration estimateDuration(const Scenario& run, const std::map<int, ExampleSample>& examples,
                          const CacheNeeds& cache, int64_t stepsDone) {
    const Job& job = run.job;
    const DryRun& dryRun = run.dryRun;
    const double ranks = job.compute.world.size;
    const bool onCpu = job.compute.device.is_cpu();
    KernelTimer timer(job.compute, run.optimizer);
    // Ranks on the CPU share its cores.
    const auto seconds = [&](const Workload& work) { return timer.seconds(work) * (onCpu ? ranks : 1); };

    double decoding = 0;  // of one clip, with the loader's threads side by side
    for (const auto& entry : examples) decoding += entry.second.share * entry.second.loadSeconds;
    decoding /= static_cast<double>(std::max<int64_t>(run.data.numWorkers, 1));
    const bool isCached = run.cache.mode != CacheOptions::Mode::Off && !run.overflowsCache;
    const double clip = seconds(dryRun.meanEncoding);
    const double caption = seconds(dryRun.textEncoding.workload);
    const double encodingPerUse = isCached ? 0 : clip + caption;

    Workload step = dryRun.meanStep;
    for (const auto& tensor : dryRun.trained)
        step[{Kind::Optimizer}] += tensor.updatesPerStep * static_cast<double>(tensor.elements) /
                                   static_cast<double>(run.shardCount());
    const double clipsInStep = static_cast<double>(job.plan.samplesPerStep()) / ranks;

    const TaskSchedule schedule = TaskSchedule::of(job);
    Duration duration;
    duration.step =
        std::max(seconds(step) + clipsInStep * encodingPerUse, isCached ? 0 : clipsInStep * decoding);
    duration.training = duration.step * static_cast<double>(job.plan.totalSteps() - stepsDone);
    if (isCached && stepsDone == 0) {
        duration.encoding = cache.clips * std::max(clip, decoding) / ranks;
        for (const auto& [name, count] : cache.texts)
            duration.encoding += count * seconds(dryRun.texts.at(name).workload) / ranks;
    }
    const auto samples =
        static_cast<double>(std::ssize(job.data.validation().members) * run.data.validationDraws);
    duration.validation = (seconds(dryRun.meanValidation) + encodingPerUse) * samples / ranks *
                          std::max(timesDue(job, schedule.validation, stepsDone),
                                   timesDue(job, schedule.checkpoint, stepsDone));
    duration.previews = seconds(dryRun.allPreviews) * timesDue(job, schedule.preview, stepsDone);
    return duration;
}

}  // namespace reelsmith
