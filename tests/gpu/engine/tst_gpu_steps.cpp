// What a step asks of a GPU, and in what order, as the null GPU counts it.

#include <c10/core/AllocatorConfig.h>
#include <c10/core/CachingDeviceAllocator.h>

#include "tests/gpu/counting/step_counts.h"
#include "tests/gpu/null/null_gpu.h"
#include "tests/gpu/operator_log.h"
#include "tests/support/runs.h"
#include "trainer/cli/devices/gpu_setup.h"
#include "trainer/cli/devices/memory_planning.h"
#include "trainer/config/loader.h"
#include "trainer/dataloader/batch_loader.h"
#include "trainer/engine/setup/data_loading.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/estimate/memory/peak.h"
#include "trainer/ops/ops.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/control/requests.h"

namespace tst_gpu_steps {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestGpuSteps : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { qputenv("NULL_GPU_COUNT", "2"); }

    void waitsAndBadLaunchesAreNoticed() {
        const null_gpu::Counters before = null_gpu::counters(0);
        const Tensor values = at::ones({100}).cuda();
        values.sum().item();
        const null_gpu::Counters after = null_gpu::counters(0);
        QCOMPARE(after.waits - before.waits, 2);
        QCOMPARE(after.launches - before.launches, 1);
        QVERIFY(after.pageableBytes - before.pageableBytes >= 400);

        const Tensor rows = at::empty({70'000, 1, 8, 8}, at::device(at::kCUDA).dtype(at::kHalf));
        QVERIFY_THROWS_EXCEPTION(c10::Error, at::_scaled_dot_product_flash_attention(rows, rows, rows));
    }

    void aProductsInputsAndOutputAreCounted() {
        const Tensor left = at::empty({30, 20}, at::kCUDA);
        const Tensor right = at::empty({20, 50}, at::kCUDA);
        const gpu::Work before = gpu::profileSoFar()["aten::mm"];
        at::mm(left, right);
        const gpu::Work after = gpu::profileSoFar()["aten::mm"];
        QCOMPARE(after.bytes - before.bytes, 4.0 * (30 * 20 + 20 * 50 + 30 * 50));
        QCOMPARE(after.flops - before.flops, 2.0 * 30 * 20 * 50);
    }

    void anUpdateWaitsOnce_data() {
        QTest::addColumn<RecipeCase>("recipe");
        QTest::addColumn<TextList>("settings");
        const TextList lean{"train.precision=fp16",
                            "train.accumulate=2",
                            "train.activation_checkpointing=true",
                            "train.resident_blocks=2",
                            "train.frozen_precision=int8",
                            "optimizer.kind=adamw8bit",
                            "ema.decay=0.9",
                            "ema.start=0",
                            "parallel.offload_ema=true"};
        for (const RecipeCase& recipe : recipeCases()) {
            if (!recipe.hasOwnNetworks) continue;
            QTest::addRow("%s; lean", recipe.name.c_str()) << recipe << joined(lean, {"devices=cuda:0"});
            for (const std::string strategy : {"ddp", "full"})
                QTest::addRow("%s; %s", recipe.name.c_str(), strategy.c_str())
                    << recipe << TextList{"devices=auto", "parallel.strategy=" + strategy};
        }
        const RecipeCase first = recipeCases().front();
        QTest::newRow("Prodigy, in 4 bits and sharded")
            << first << TextList{"devices=auto",
                                 "parallel.strategy=full",
                                 "train.frozen_precision=nf4",
                                 "model.lora_rank=2",
                                 "optimizer.kind=prodigy",
                                 "optimizer.lr=1",
                                 "optimizer.bias_correction=true"};
        QTest::newRow("Prodigy") << first
                                 << TextList{"devices=cuda:0", "optimizer.kind=prodigy", "optimizer.lr=1"};
        QTest::newRow("Adafactor") << first << joined(lean, {"devices=cuda:0", "optimizer.kind=adafactor"});
    }

    void anUpdateWaitsOnce() {
        QFETCH(RecipeCase, recipe);
        QFETCH(TextList, settings);
        const TextList common = joined(recipe.briefSettings(), {"train.steps=8", "train.batch_size=2"});
        const Config config = loadConfig(recipeCatalog(), recipe.file(), joined(common, settings));
        const Scratch scratch;
        gpu::StepCounts step;
        gpu::countSteps(config, RunFolder(scratch.path()),
                        [&](const gpu::StepCounts& counts) { step = counts; });
        QVERIFY(step.launches > 0);
        QCOMPARE(step.waits, step.updates);
        QCOMPARE_LE(step.pageableBytes, 256);
    }

    void theNextBatchIsSentBeforeTheLossIsRead_data() {
        QTest::addColumn<std::string>("mode");
        QTest::newRow("latents and embeddings") << std::string("ahead");
        QTest::newRow("pixels") << std::string("off");
    }

    void theNextBatchIsSentBeforeTheLossIsRead() {
        QFETCH(std::string, mode);
        int64_t batchBytes = 0;
        int64_t uploadedByLoss = 0;
        const auto atLoss = [&](const Batch& batch, const Tensor& loss) {
            batchBytes = 0;
            for (const auto& [name, tensor] : batch.tensors) {
                if (mode == "ahead" || name == "video") batchBytes += static_cast<int64_t>(tensor.nbytes());
            }
            gpu::awaitIdleThreads();
            uploadedByLoss = null_gpu::counters(0).uploadedBytes;
            return loss;
        };
        int64_t sentMeanwhile = 0;
        const auto afterStep = [&] {
            sentMeanwhile = null_gpu::counters(0).uploadedByLastWait - uploadedByLoss;
        };
        const Scratch scratch;
        QCOMPARE(trainDemo(RunFolder(scratch.path()), {"devices=cuda:0", "cache.mode=" + mode},
                           atStep(3, afterStep), atLoss),
                 ExitCode::Done);
        QVERIFY(batchBytes > 0);
        QCOMPARE(sentMeanwhile, batchBytes);
    }

    void theLoaderReadsAndPinsCachedEmbeddings() {
        const Scratch scratch;
        Log log;
        const Job job(quickDemo({"devices=cuda:0", "cache.path=" + scratch.path().string()}), makeRecipe,
                      log);
        loadNetworksLazily(*job.recipe, Seed(), job.compute.device);
        EncoderRunner encoderRunner = makeEncoderRunner(*job.recipe, job.config, job.compute, log);
        BrokenClips broken(job.data.training(), 0, log);
        const auto openLoader = [&] {
            return BatchLoader(*job.data.training().source,
                               [](int64_t index) { return SampleRequest{index}; }, encoderRunner, broken,
                               {.loader = {.end = 2, .prefetch = 2}, .device = job.compute.device});
        };
        openLoader().next(2);
        for (ParameterSet* encoder : job.recipe->encoders().networks()) encoder->residency().unload();

        BatchLoader loader = openLoader();
        gpu::awaitIdleThreads();
        fs::remove_all(encoderRunner.cache()->folder());
        const auto calls =
            gpu::operatorsCalledBy([&] { QVERIFY(loader.next(2).tensors.contains(textEmbeddingName)); });
        QVERIFY(std::ranges::none_of(job.recipe->encoders().networks(), [](const ParameterSet* network) {
            return network->residency().isLoaded();
        }));
        // Three tensors of two samples go to the device, and none is copied on the host first.
        QCOMPARE(std::ranges::count(calls, "aten::copy_", &gpu::OperatorCall::name), 6);
    }

    void theEncodersHaveTheGpuToThemselves() {
        const Scratch scratch;
        Log log;
        const Job job(loadConfig(recipeCatalog(), inSource("configs/demo/wan.yaml"),
                                 {"devices=cuda:0", "train.steps=2", "optimizer.warmup_steps=0",
                                  "preview.steps=1", "cache.path=" + (scratch / "cache").string()}),
                      makeRecipe, log);
        const ParameterSet& transformer = *job.recipe->networks().at(0).parameters;
        int textLoads = 0;
        int besideTheTransformer = 0;
        const auto watchLoading = [&] {
            job.recipe->encoders()
                .at(textEmbeddingName)
                .parameters->residency()
                .setLoadWrapper([&](const std::function<void()>& load) {
                    ++textLoads;
                    besideTheTransformer += transformer.residency().isLoaded() ? 1 : 0;
                    load();
                });
        };
        const RunFolder run(scratch / "run");
        QCOMPARE(train(job, run, log, atStep(0, watchLoading, RunState::Encoding)), ExitCode::Done);
        QVERIFY(fs::exists(run.sample(0)));
        QCOMPARE(textLoads, 1);
        QCOMPARE(besideTheTransformer, 0);
    }

    void requestsAreAnsweredBeforeTheModelIsLoaded_data() {
        QTest::addColumn<Request>("request");
        QTest::newRow("stop") << Request::Stop;
        QTest::newRow("save") << Request::Save;
        QTest::newRow("sample") << Request::Sample;
    }

    void requestsAreAnsweredBeforeTheModelIsLoaded() {
        QFETCH(Request, request);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const ExitCode exit = trainDemo(run, {"devices=cuda:0", "cache.path=" + (scratch / "cache").string()},
                                        atStep(0, [&] { sendRequest(run, request); }, RunState::Encoding));
        QCOMPARE(exit, request == Request::Stop ? ExitCode::Unfinished : ExitCode::Done);
        QCOMPARE(fs::exists(run.checkpoint(0)), request == Request::Save);
        QCOMPARE(fs::exists(run.sample(0)), request == Request::Sample);
    }

    void samplingSwapsOnlyOnASmallGpu() {
        Log log;
        const Job job(quickDemo({"devices=cuda:0", "train.resident_blocks=auto"}), makeRecipe, log);
        const auto resident = [&] {
            return withSamplingPlan(job.config, *job.recipe, job.compute).integer("train.resident_blocks");
        };
        QCOMPARE(resident(), 0);
        c10::getDeviceAllocator(at::kCUDA)->emptyCache();
        const Tensor most = at::empty({availableBytes(job.compute.device) - contextBytes * 3 / 4},
                                      at::device(at::kCUDA).dtype(at::kByte));
        QCOMPARE(resident(), 2);
    }

    void segmentsExpandUnlessTheUserSaysOtherwise() {
        using namespace c10::CachingAllocator;
        setAllocatorSettings("expandable_segments:False");
        prepareGpus(quickDemo({"devices=auto"}));
        QVERIFY(!AcceleratorAllocatorConfig::use_expandable_segments());

        setAllocatorSettings("max_non_split_rounding_mb:40");
        prepareGpus(quickDemo({"devices=auto"}));
        QVERIFY(AcceleratorAllocatorConfig::use_expandable_segments());
        QCOMPARE(AcceleratorAllocatorConfig::max_non_split_rounding_size(), 40 * 1024 * 1024);
    }

    void c10dIsSetUpForRanks() {
        qunsetenv("TORCH_FR_BUFFER_SIZE");
        qunsetenv("NCCL_RUNTIME_CONNECT");
        initDistributed(/*isSingleNode=*/true);
        QCOMPARE(qgetenv("NCCL_RUNTIME_CONNECT"), "0");
        QCOMPARE(qgetenv("TORCH_FR_BUFFER_SIZE"), "0");
    }

    void cudnnIsKeptFromHalfATileOfKeys() {
        const auto kernelFor = [](int64_t keys, bool masked) {
            const Tensor x = at::empty({2, keys, 2, 64}, at::kCUDA).requires_grad_(true);
            const Tensor mask =
                masked ? at::ones({2, 1, 1, keys}, at::device(at::kCUDA).dtype(at::kBool)) : Tensor();
            const Autocast autocast(at::kCUDA, at::kBFloat16);
            const Tensor output = ops::attention(x, x, x, 64, {.mask = mask});
            output.sum().backward();
            auto node = output.grad_fn();
            while (!node->name().starts_with("ScaledDotProduct") && node->num_outputs() > 0)
                node = node->next_edge(0).function;
            return node->name();
        };
        if (kernelFor(256, false) != "ScaledDotProductCudnnAttentionBackward0")
            QSKIP("this LibTorch does not prefer cuDNN's attention");
        QCOMPARE(kernelFor(64, false), "ScaledDotProductFlashAttentionBackward0");
        QCOMPARE(kernelFor(1728, false), "ScaledDotProductFlashAttentionBackward0");
        QCOMPARE(kernelFor(192, true), "ScaledDotProductEfficientAttentionBackward0");
        QCOMPARE(kernelFor(1729, false), "ScaledDotProductCudnnAttentionBackward0");
    }
};

REGISTER_TEST(TestGpuSteps)

}  // namespace tst_gpu_steps

#include "tst_gpu_steps.moc"
