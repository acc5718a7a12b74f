// Every recipe goes through its whole life on the null GPU, by the command line, under each precision, memory
// setting and strategy.

#include <fcntl.h>

#include "tests/gpu/counting/child_process.h"
#include "tests/support/runs.h"
#include "trainer/cli/command_line.h"

namespace tst_gpu_recipes {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Variation {
    const char* name;
    TextList settings;
};

/// Each precision on a card of another generation, which has other attention kernels: a T4, an H100, a 4090.
constexpr std::array precisions{std::pair{"fp16", "75"}, std::pair{"bf16", "90"}, std::pair{"fp32", "89"}};

std::vector<Variation> variations() {
    const TextList leanStep{"train.activation_checkpointing=true", "optimizer.kind=adamw8bit",
                            "ema.decay=0.9", "ema.start=0", "parallel.offload_ema=true"};
    const auto onRanks = [](const std::string& strategy) -> TextList {
        return {strategy == "hybrid" ? "devices=auto" : "devices=[cuda:0,cuda:1]",
                "parallel.strategy=" + strategy, "parallel.ranks=threads", "parallel.shard_size=2"};
    };
    return {
        {"plain", {}},
        {"bf16 storage, accumulating", {"train.frozen_precision=bf16", "train.accumulate=2"}},
        {"int8 storage, a lean step", joined({"train.frozen_precision=int8"}, leanStep)},
        {"swapped",
         {"train.resident_blocks=2", "train.activation_checkpointing=selective",
          "train.checkpointed_blocks=2"}},
        {"offloaded", {"parallel.offload_frozen=true", "ema.decay=0.9", "ema.start=0"}},
        {"ddp", joined(onRanks("ddp"), leanStep)},
        {"zero2", joined(onRanks("zero2"), {"train.resident_blocks=3", "train.frozen_precision=bf16"})},
        {"full", joined(onRanks("full"), leanStep)},
        {"hybrid", joined(onRanks("hybrid"), {"parallel.offload_frozen=true", "train.frozen_precision=int8",
                                              "train.activation_checkpointing=auto"})}};
}

/// On one GPU two of the three precisions, so always one of 16 bits, and on several GPUs one of those. Which
/// ones changes with `turn`. ALL_COMBINATIONS in the environment asks for the rest too.
bool isTried(const Variation& variation, size_t precision, size_t turn) {
    if (qEnvironmentVariableIsSet("ALL_COMBINATIONS") || variation.settings.empty()) return true;
    return variation.settings.front().starts_with("devices=") ? precision == turn % 2 : precision != turn % 3;
}

int reelsmithCommand(const TextList& arguments, const TextList& settings = {}) {
    TextList words = joined({"reelsmith"}, arguments);
    for (const std::string& setting : settings) words.push_back("--set=" + setting);
    std::vector<const char*> pointers(words.size());
    std::ranges::transform(words, pointers.begin(), &std::string::c_str);
    return runCommandLine(static_cast<int>(pointers.size()), pointers.data());
}

}  // namespace

class TestGpuRecipes : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void trainsPreviewsSavesContinuesAndExports_data() {
        QTest::addColumn<fs::path>("config");
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<std::string>("capability");
        for (size_t firstTurn = 0; const RecipeCase& recipe : recipeCases()) {
            if (!recipe.hasOwnNetworks) continue;
            ++firstTurn;
            const fs::path config = recipe.file();
            for (size_t p = 0; p < precisions.size(); ++p) {
                const auto [precision, capability] = precisions.at(p);
                const TextList common =
                    joined(recipe.briefSettings(), {"devices=cuda:0", "train.batch_size=1", "preview.every=2",
                                                    fmt::format("train.precision={}", precision)});
                for (size_t turn = firstTurn; const Variation& variation : variations()) {
                    if (!isTried(variation, p, turn++)) continue;
                    QTest::addRow("%s; %s; %s", recipe.name.c_str(), precision, variation.name)
                        << config << joined(common, variation.settings) << std::string(capability);
                }
            }
        }
    }

    void trainsPreviewsSavesContinuesAndExports() {
        QFETCH(fs::path, config);
        QFETCH(TextList, settings);
        QFETCH(std::string, capability);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const auto life = [&] {
            const File output(scratch / "output", O_WRONLY | O_CREAT);
            for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(output.descriptor(), stream);
            for (const char* length : {"train.steps=2", "train.steps=3"}) {
                if (reelsmithCommand({"train", config, "--run-dir", run.root()},
                                     joined(settings, {length})) != 0)
                    return 1;
            }
            return reelsmithCommand({"export", run.root(), "--out", scratch / "export"});
        };
        const int status =
            gpu::inChildProcess({{"NULL_GPU_COUNT", "4"}, {"NULL_GPU_CAPABILITY", capability}}, life);
        const std::string output = readText(scratch / "output");
        QVERIFY2(status == 0, output.c_str());
        VERIFY_CONTAINS(output, "Null GPU");
        VERIFY_CONTAINS(output, "from step 2");
        QCOMPARE(column(run, "device_memory_mb").size(), 3);
        QCOMPARE(run.checkpointSteps().back(), 3);
        for (const int64_t step : {0, 2, 3}) QVERIFY(!fs::is_empty(run.sample(step)));
        QVERIFY(!fs::is_empty(scratch / "export"));
    }

    void decodesInSoftwareWhereTheDriverHasNoNvdec() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const auto life = [&] {
            return reelsmithCommand(
                {"train", inSource("configs/demo/mae.yaml"), "--run-dir", run.root()},
                {"devices=cuda:0", "train.steps=2", "train.batch_size=2", "preview.every=0",
                 "data.decoder=nvdec", "cache.clips=true", "cache.path=" + (scratch / "cache").string()});
        };
        QCOMPARE(gpu::inChildProcess({}, life), 0);
        VERIFY_CONTAINS(readText(run.log()), "decoding in software, since NVDEC cannot be used");
    }
};

REGISTER_TEST(TestGpuRecipes)

}  // namespace tst_gpu_recipes

#include "tst_gpu_recipes.moc"
