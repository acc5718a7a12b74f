#include "tests/support/runs.h"
#include "trainer/dataloader/encoder_runner.h"
#include "trainer/engine/setup/data_loading.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/run/control/requests.h"
#include "trainer/weights/files/safetensors.h"

namespace tst_caching {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Four clips, each with five windows of four frames, and a cache of their own.
struct Bench {
    Bench()
        : settings{copyClips(scratch, "clips", "a red circle falls"),
                   "cache.path=" + (scratch / "cache").string()} {}

    RunFolder train(const TextList& overrides = {}, const TrainingHooks& hooks = {}) {
        RunFolder run(scratch / fmt::format("run-{}", ++runs));
        trainDemo(run, joined(settings, overrides), hooks);
        return run;
    }

    std::string logOf(const TextList& overrides = {}) { return readText(train(overrides).log()); }

    Scratch scratch;
    TextList settings;
    int runs = 0;
};

}  // namespace

class TestCaching : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aHitGivesExactlyWhatAMissDoes() {
        Bench bench;
        const TextList settings{"train.caption_dropout=0.5", "validation.clips=1", "preview.every=6",
                                "data.flip=true"};
        const RunFolder uncached = bench.train(joined(settings, {"cache.mode=off"}));
        QVERIFY(!fs::exists(bench.scratch / "cache"));
        const std::string elsewhere = "cache.path=" + (bench.scratch / "other").string();
        for (const TextList& variant :
             {TextList{}, {}, {elsewhere, "cache.max_gb=0.00002"}, {elsewhere, "cache.mode=as_needed"}}) {
            const RunFolder run = bench.train(joined(settings, variant));
            QVERIFY(sameState(run.checkpoint(6), uncached.checkpoint(6)));
            QCOMPARE(column(run, "val_loss"), column(uncached, "val_loss"));
            QVERIFY(pixelsOf(run.sample(6) / "00-one.mp4") == pixelsOf(uncached.sample(6) / "00-one.mp4"));
        }
        VERIFY_CONTAINS(readText(bench.scratch / "run-3/log.txt"), "Encoding 0 clip variants and 0 captions");
        VERIFY_CONTAINS(readText(bench.scratch / "run-4/log.txt"), "fill cache.max_gb");
    }

    void enginesCanFillOneCacheAtTheSameTime() {
        Bench bench;
        std::array<QProcess, 3> engines;
        const auto folder = [&](size_t i) { return RunFolder(bench.scratch / std::to_string(i)); };
        const auto start = [&](size_t i) {
            auto environment = QProcessEnvironment::systemEnvironment();
            environment.insert("OMP_NUM_THREADS", "1");  // teams of threads that share cores crawl
            environment.insert("MKL_NUM_THREADS", "1");
            engines.at(i).setProcessEnvironment(environment);
            startEngine(engines.at(i), demoArguments("train", folder(i).root(), bench.settings));
        };
        start(0);
        start(1);
        for (QProcess& process : engines) process.waitForFinished(patience);
        QVERIFY(sameState(folder(0).checkpoint(6), folder(1).checkpoint(6)));
        start(2);
        QVERIFY(engines[2].waitForFinished(patience));
        VERIFY_CONTAINS(readText(folder(2).log()), "Encoding 0 clip variants and 0 captions");
    }

    void onlyWhatHasChangedIsEncodedAgain() {
        Bench bench;
        bench.settings =
            joined(bench.settings, {"data.random_start=false", "train.caption_dropout=0", "train.steps=2"});
        VERIFY_CONTAINS(bench.logOf(), "Encoding 4 clip variants and 1 caption;");
        bench.scratch.write("clips/0002.txt", "a blue square drops");
        VERIFY_CONTAINS(bench.logOf({"seed=1"}), "Encoding 0 clip variants and 1 caption;");
        for (const std::string ending : {".mp4", ".txt"})
            fs::rename(bench.scratch / ("clips/0001" + ending), bench.scratch / ("clips/moved" + ending));
        VERIFY_CONTAINS(bench.logOf(), "Encoding 0 clip variants and 0 captions;");
        ffmpeg("-f lavfi -i testsrc2=size=64x64:duration=1", bench.scratch / "clips/0003.mp4");
        VERIFY_CONTAINS(bench.logOf(), "Encoding 1 clip variant and 0 captions;");
        VERIFY_CONTAINS(bench.logOf({"data.width=32"}), "Encoding 4 clip variants and 0 captions;");

        const fs::path model = bench.scratch / "model";
        fs::copy(quickDemo().text("model.path"), model, fs::copy_options::recursive);
        const NamedTensors vae = TensorFile(model / "vae/diffusion_pytorch_model.safetensors").readAll();
        vae.at("quant_conv.bias")[0] += 0.01;
        writeSafetensors(model / "vae/diffusion_pytorch_model.safetensors", vae);
        VERIFY_CONTAINS(bench.logOf({"model.path=" + model.string()}),
                        "Encoding 4 clip variants and 0 captions;");
    }

    void variantsAreBoundedAndStatedAndTheirSamplingStaysFresh() {
        Bench bench;
        std::set<double> latents;
        std::set<double> losses;
        const auto watch = [&](const Batch& batch, const Tensor& loss) {
            latents.insert(batch.tensors.at("latent_mean").sum().item<double>());
            losses.insert(loss.item<double>());
            return loss;
        };
        const RunFolder run(bench.scratch / "run");
        const TextList settings{"data.path=" + (bench.scratch / "clips/0000.mp4").string(),
                                "data.frames=2",
                                "data.flip=true",
                                "train.batch_size=1",
                                "train.steps=16",
                                "optimizer.lr=0"};
        trainDemo(run, joined(joined(bench.settings, settings), {"cache.variants=3"}), {}, watch);
        QCOMPARE(latents.size(), 3U);
        QCOMPARE(losses.size(), 16U);
        VERIFY_CONTAINS(readText(run.log()),
                        "cache.variants keeps 1 clip to 3 of up to 14 windows, crops and flips");
        VERIFY_CONTAINS(bench.logOf({"train.steps=1"}),
                        "every window, crop and flip stays in use, up to 5 a clip");
    }

    void aStoppedBuildGoesOnWhereItWas() {
        Bench bench;
        const RunFolder run(bench.scratch / "run");
        const TextList settings =
            joined(bench.settings, {"data.random_start=false", "train.caption_dropout=0"});
        const auto stopAtTheFourth = [&, items = 0](const Progress& progress) mutable {
            if (progress.state == RunState::Encoding && ++items == 4) sendRequest(run, Request::Stop);
        };
        QCOMPARE(trainDemo(run, settings, {.onProgress = stopAtTheFourth}), ExitCode::Unfinished);
        QVERIFY(run.checkpointSteps().empty());
        QCOMPARE(trainDemo(run, settings), ExitCode::Done);
        VERIFY_CONTAINS(readText(run.log()), "Encoding 2 clip variants and 0 captions; 3 already cached");
    }

    void encodersAreInMemoryOnlyWhileTheyAreNeeded() {
        Bench bench;
        const auto loadedWhileTraining = [&](const std::string& name, const TextList& overrides) {
            Log log;
            const Job job(quickDemo(joined(bench.settings, overrides)), makeRecipe, log);
            TextList loaded;
            const auto look = [&] {
                for (const Network& network : job.recipe->networks()) {
                    if (network.parameters->residency().isLoaded()) loaded.push_back(network.name);
                }
            };
            train(job, RunFolder(bench.scratch / name), log, atStep(4, look));
            return loaded;
        };
        QCOMPARE(
            loadedWhileTraining("ahead", {"preview.every=2", "validation.clips=1", "validation.every=1"}),
            TextList{"unet"});
        QCOMPARE(loadedWhileTraining("off", {"cache.mode=off"}), (TextList{"unet", "text_encoder", "vae"}));
    }

    void preEncodedClipsTrainAsTheirVideosDo() {
        Bench bench;
        bench.settings = joined(bench.settings, {"data.random_start=false", "train.caption_dropout=0.5"});
        Log log;
        const Job job(quickDemo(bench.settings), makeRecipe, log);
        loadNetworks(*job.recipe, Seed(), at::kCPU);
        EncoderRunner encoderRunner = makeEncoderRunner(*job.recipe, job.config, job.compute, log);
        const SampleSource& source = *job.data.training().source;
        const auto writeClip = [&](int64_t index, const Tensor& text) {
            NamedTensors tensors = source.load({index});
            encoderRunner.addLatents(tensors, source, {index});
            tensors.erase("video");
            if (text.defined()) tensors["text_embedding"] = text;
            if (!text.defined())
                bench.scratch.write(fmt::format("encoded/{}.txt", index), source.caption(index));
            writeSafetensors(bench.scratch / fmt::format("encoded/{}.safetensors", index), tensors,
                             {{"reelsmith_format", "1"}});
        };
        const Tensor text = encoderRunner.embed(source.caption(0));
        for (int64_t index = 0; index < 4; ++index) writeClip(index, index < 2 ? Tensor() : text);

        const std::string encoded = "data.path=" + (bench.scratch / "encoded").string();
        QCOMPARE(column(bench.train({encoded}), "loss"), column(bench.train(), "loss"));
        VERIFY_CONTAINS(complaint([&] { bench.train({encoded, "model.train_text_encoder=true"}); }),
                        "no caption, which model.train_text_encoder needs");
        writeClip(3, text.narrow(0, 0, 5));
        VERIFY_CONTAINS(complaint([&] { bench.train({encoded}); }),
                        "3.safetensors has 5 tokens, and this model's have 12");
    }
};

REGISTER_TEST(TestCaching)

}  // namespace tst_caching

#include "tst_caching.moc"
