#include "trainer/engine/reporting/throughput_meter.h"

#include "trainer/engine/device/memory.h"

namespace reelsmith {

ThroughputMeter::ThroughputMeter(const Job& job, Log& log)
    : job_(&job), log_(&log), peak_(PeakFlops::known(job.config, job.compute)) {}

void ThroughputMeter::addMetrics(MetricsRow& row, int64_t samples, const StepCost& cost) {
    const Compute& compute = job_->compute;
    const auto megabytes = [](int64_t bytes) { return std::round(static_cast<double>(bytes) / 1e5) / 10; };
    const auto globalBatch = static_cast<double>(job_->plan.samplesPerStep());
    row.values.insert(row.values.end(), {{"epoch", job_->plan.epochsIn(samples)},
                                         {"step_seconds", cost.seconds},
                                         {"data_seconds", cost.dataSeconds},
                                         {"samples_per_second", globalBatch / cost.seconds},
                                         {"memory_mb", megabytes(residentBytes())}});
    if (const auto bytes = peakDeviceBytes(compute.device))
        row.values.emplace_back("device_memory_mb", megabytes(*bytes));

    if (!peak_) {
        peak_ = PeakFlops::measure(compute);
        peakDeviceBytes(compute.device);  // so that the next step's figure leaves the measurement out
    }
    if (!std::exchange(hasLoggedPeak_, true)) {
        log_->info(fmt::format("Utilisation counts {:.4g} GFLOP a clip, against a peak of {:.4g} TFLOPS ({})",
                               cost.flops / (globalBatch / compute.world.size) / 1e9, peak_->teraflops,
                               peak_->origin));
    }
    row.values.insert(row.values.end(),
                      {{"samples_per_device_second", globalBatch / cost.seconds / compute.world.size},
                       {"mfu", cost.flops / cost.seconds / (1e12 * peak_->teraflops)}});
}

}  // namespace reelsmith
