#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith {

Settings parallelSettings() {
    return {
        {.key = "parallel.strategy",
         .label = "Strategy",
         .type = SettingType::Choice,
         .defaultValue = "ddp",
         .help =
             "ddp keeps everything on each device. zero2 divides gradients and optimizer state among them, "
             "full the weights too, and hybrid does that within each machine.",
         .choices = {"ddp", "zero2", "full", "hybrid"}},
        {.key = "parallel.shard_size",
         .label = "Shard size",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Under hybrid, how many ranks share one copy of the model; 0 is those of a machine.",
         .max = 65536},
        {.key = "parallel.offload_frozen",
         .label = "Frozen weights on the host",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help =
             "Keep frozen weights in the host's memory, and copy each block's to the device while it runs."},
        {.key = "parallel.offload_ema",
         .label = "Average on the host",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Keep the moving average in the host's memory. It is copied to the GPU and back while the "
                 "next step runs."},
        {.key = "parallel.ranks",
         .label = "Ranks are",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help = "auto is processes on GPUs, where threads can deadlock in NCCL, and threads on the CPU.",
         .choices = {"auto", "threads", "processes"}},
        {.key = "parallel.timeout_seconds",
         .label = "Timeout",
         .type = SettingType::Real,
         .defaultValue = "600",
         .help = "Seconds after which a silent or stuck rank ends the run. It must be longer than one batch "
                 "takes; pauses, loading, encoding and saving do not count.",
         .min = 2,
         .max = 1000000},
    };
}

}  // namespace reelsmith
