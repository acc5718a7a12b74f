#include "tests/support/mae.h"
#include "tests/support/ranks.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/engine/reporting/utilisation.h"
#include "trainer/engine/step/flop_counter.h"
#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"

namespace tst_mae {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// 2 × 16 tokens.
TextList tiny(const TextList& more = {}) {
    return joined(
        {"model.patch=4", "model.width=16", "model.depth=1", "model.heads=2", "model.decoder_width=16",
         "model.decoder_depth=1", "model.decoder_heads=2", "data.frames=4", "data.width=16", "data.height=16",
         "data.stride=1", "train.mask_ratio=0.75"},
        more);
}

TextList commandFor(const std::string& command, const fs::path& run, const TextList& settings) {
    TextList arguments{command, inSource("configs/mae/throughput.yaml"), "--run-dir", run,
                       "--set=devices=cpu"};
    for (const std::string& setting : settings) arguments.push_back("--set=" + setting);
    return arguments;
}

std::string writeClips(const Scratch& scratch, const std::string& name, int count, bool areFlat) {
    fs::create_directory(scratch / name);
    for (int i = 0; i < count; ++i) {
        const auto source = areFlat ? fmt::format("color=0x{0}0{0}0{0}0:s=32x32", i + 1)
                                    : fmt::format("mandelbrot=s=32x32:start_scale={}", i + 1);
        ffmpeg(fmt::format("-f lavfi -i {} -frames:v 6 -pix_fmt yuv420p", source),
               scratch / name / fmt::format("{}.mp4", i));
    }
    return "data.path=" + (scratch / name).string();
}

/// Trains in `run` on two machines of one rank each. `paths` has the data.path of each.
void trainOnTwoMachines(const fs::path& run, const TextList& paths, const TextList& settings) {
    const std::string port = freePort();
    const auto onMachine = [&](int rank) {
        return joined({"OMP_NUM_THREADS=1", "WORLD_SIZE=2", fmt::format("RANK={}", rank),
                       fmt::format("GROUP_RANK={}", rank), "MASTER_ADDR=127.0.0.1", "MASTER_PORT=" + port,
                       enginePath()},
                      commandFor("train", run, joined(settings, {"data.per_machine=true", paths[rank]})));
    };
    Running second("env", onMachine(1));
    const Outcome outcome = runProgram("env", onMachine(0));
    VERIFY_EXIT(outcome, 0);
    QCOMPARE(second.wait().status, 0);
}

}  // namespace

class TestMae : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void hasThePublishedSizes_data() {
        QTest::addColumn<qint64>("parameters");
        QTest::newRow("small") << 24'029'376LL;
        QTest::newRow("base") << 94'210'944LL;
        QTest::newRow("large") << 317'782'016LL;
        QTest::newRow("huge") << 645'659'392LL;
        QTest::newRow("giant") << 1'026'306'560LL;
    }

    void hasThePublishedSizes() {
        Log log;
        const auto recipe =
            makeRecipe(maeConfig({fmt::format("model.size={}", QTest::currentDataTag())}), log);
        QTEST(static_cast<qint64>(recipe->networks().at(0).parameters->numel()), "parameters");
    }

    void initialisesAsTheOriginalDoes() {
        const LoadedMae mae(tiny({"model.width=192", "model.decoder_width=384"}));
        const auto largest = [&](const char* name) {
            return mae.parameters().tensor(name).abs().max().item<double>();
        };
        const auto reaches = [&](const char* name, double bound) {
            return std::abs(largest(name) / bound - 0.99) < 0.0101;
        };
        QVERIFY(
            reaches("videomae.encoder.layer.0.attention.attention.key.weight", std::sqrt(6.0 / (192 + 576))));
        QVERIFY(reaches("videomae.encoder.layer.0.output.dense.weight", std::sqrt(6.0 / (192 + 768))));
        QVERIFY(reaches("videomae.embeddings.patch_embeddings.projection.weight", 1 / std::sqrt(96.0)));
        QVERIFY(reaches("encoder_to_decoder.weight", 1 / std::sqrt(192.0)));
        QVERIFY(reaches("mask_token", 0.02));
        QCOMPARE(largest("decoder.head.bias"), 0.0);
    }

    void tubeMasksAreUniformOverPatches() {
        const Batch batch = noiseBatch({500, 1, 1, 1, 3});
        const auto [visible, hidden] = mae::sampleTubeMask(batch.seeds, {8, 196}, 0.9, at::kCPU);
        QCOMPARE(visible.size(1), 152);
        QCOMPARE(hidden.size(1), 1416);
        QVERIFY(std::get<0>(at::cat({visible, hidden}, 1).sort()).equal(at::arange(1568).expand({500, -1})));
        QVERIFY((visible.diff() > 0).all().item<bool>() && (hidden.diff() > 0).all().item<bool>());
        const Tensor cells = visible.view({500, 8, 19}) % 196;
        QVERIFY(cells.equal(cells.narrow(1, 0, 1).expand_as(cells)));
        const Tensor counts = cells.select(1, 0).flatten().bincount({}, 196);  // 48.5 ± 6.6
        QVERIFY(counts.min().item<int>() > 22 && counts.max().item<int>() < 75);
        QCOMPARE((mae::TokenGrid{8, 256}.visiblePerFrame(0.9)), 25);
        QCOMPARE((mae::TokenGrid{8, 100}.visiblePerFrame(0.9)), 10);
    }

    void aFlatPatchHasNothingToPredict() {
        Batch batch = noiseBatch({2, 4, 16, 16, 3});
        const LoadedMae mae(tiny());
        QVERIFY(std::abs(mae.losses(batch).at("zero_loss").item<double>() - 31 / 32.0) < 1e-4);
        batch.tensors.at("video").fill_(77);
        QCOMPARE(mae.losses(batch).at("zero_loss").item<double>(), 0.0);
    }

    /// The trace counts every matmul of the forward pass.
    void theCountedOperationsAreThoseOfViTB() {
        const FakeTensorMode fake;
        const LoadedMae mae({});
        const Batch batch{.tensors = {{"video", at::empty({2, 16, 224, 224, 3}, at::kByte)}},
                          .seeds = {Seed(), Seed(1)}};
        for (const auto& entry : mae.recipe->networks().at(0).parameters->tensors())
            entry.second.requires_grad_(true);
        const double counted = countFlops([&] { mae.losses(batch); });
        double traced = 0;
        for (const auto& [kernel, amount] : traceAllocations([&] { mae.losses(batch); }).workload) {
            if (kernel.kind == KernelClass::Kind::Matmul || kernel.kind == KernelClass::Kind::Attention)
                traced += amount;
        }
        QCOMPARE(counted, 3 * traced);
        QCOMPARE(std::round(counted / 12e8), 326.0);  // 32.6 G multiply-adds a clip
    }

    void previewsShowTheClipWholeMaskedAndReconstructed() {
        const LoadedMae mae(tiny({"data.synthetic=true", "preview.clips=3", "preview.batch_size=2"}));
        Log log;
        const auto source = mae.recipe->openData(mae.config, log);
        const Subset clips{source.get(), {0, 1, 2, 3}};
        std::vector<Tensor> videos;
        mae.recipe->preview(
            {.device = at::kCPU,
             .sink = [&](const std::string&, const Frames& frames) { videos.push_back(toBytes(frames)); },
             .throwIfInterrupted = [] {},
             .examples = [&]() -> const Subset& { return clips; }});
        QCOMPARE(videos.size(), 3);
        const auto panels = videos[0].chunk(3, 2);
        QVERIFY(panels[0].equal(source->load({}).at("video")));
        const auto untouched = [&](const Tensor& panel) {
            return (panel == panels[0]).view({4, 4, 4, 4, 4, 3}).all({0, 2, 4, 5});
        };
        QCOMPARE(untouched(panels[1]).sum().item<int>(), 4);
        QVERIFY(untouched(panels[2]).equal(untouched(panels[1])));
        QVERIFY(!videos[0].equal(videos[1]));

        // A model that predicts zeros paints each masked patch in its mean colour.
        mae.parameters().tensor("decoder.head.weight").zero_();
        videos.clear();
        mae.recipe->preview(
            {.device = at::kCPU,
             .sink = [&](const std::string&, const Frames& frames) { videos.push_back(toBytes(frames)); },
             .throwIfInterrupted = [] {},
             .examples = [&]() -> const Subset& { return clips; }});
        const auto means = [](const Tensor& panel) {
            return panel.to(at::kFloat).view({2, 2, 4, 4, 4, 4, 3}).mean({1, 3, 5});
        };
        QVERIFY((means(videos[0].chunk(3, 2)[2]) - means(panels[0])).abs().max().item<double>() <= 0.5);
    }

    void theDeviceScalesCropsAsTheHostDoes() {
        const Scratch scratch;
        ffmpeg("-f lavfi -i gradients=s=96x64:seed=1:n=8 -frames:v 4 -pix_fmt yuv444p", scratch / "a.mp4");
        const auto batchFrom = [&](const std::string& place) {
            const LoadedMae mae(tiny({"data.path=" + scratch.path().string(), "data.flip=true",
                                      "data.width=32", "data.height=32", "data.resize_on=" + place}));
            Log log;
            const auto source = mae.recipe->openData(mae.config, log);
            std::vector<Sample> samples;
            std::vector<SampleRequest> requests;
            samples.reserve(8);
            for (int64_t i = 0; i < 8; ++i)
                samples.push_back({source->load(requests.emplace_back(0, Seed(i)))});
            const bool isScaled = samples[0].tensors.at("video").size(1) == 32;
            return std::pair(collate(samples, requests, at::kCPU).tensors, isScaled);
        };
        const auto [onHost, scaledByLoader] = batchFrom("host");
        const auto [onDevice, scaledEarly] = batchFrom("device");
        QVERIFY(scaledByLoader && !scaledEarly && onDevice.size() == 1);
        const Tensor video = onHost.at("video").to(at::kFloat);
        const auto gap = (video - onDevice.at("video")).abs().mean().item<double>();
        // The host rounds a crop's place to whole pixels of the result, so the two may be half of one apart.
        const auto perPixel = (video.diff(1, 2).abs().mean() + video.diff(1, 3).abs().mean()).item<double>();
        qInfo("%.2f levels apart, where a shift of one pixel makes %.1f", gap, perPixel);
        QVERIFY(gap < perPixel / 2);
    }

    void trainsAlikeFromAnEmptyAFilledAndAFullClipCache() {
        const Scratch scratch;
        const TextList common =
            tiny({writeClips(scratch, "clips", 3, false), "data.synthetic=false", "train.steps=3",
                  "train.batch_size=2", "validation.clips=1", "cache.path=" + (scratch / "cache").string()});
        const auto trained = [&](const char* name, const TextList& settings) {
            const Outcome outcome = engine(commandFor("train", scratch / name, joined(common, settings)));
            if (outcome.status != 0) throw std::runtime_error(outcome.err);
            return RunFolder(scratch / name);
        };
        const RunFolder full = trained("full", {"cache.clips=true", "cache.max_gb=0"});
        VERIFY_CONTAINS(readText(full.log()), "the run's clips fill cache.max_gb");
        QCOMPARE(column(trained("empty", {"cache.clips=true"}), "loss"), column(full, "loss"));
        QCOMPARE(column(trained("filled", {"cache.clips=true", "data.workers=1"}), "loss"),
                 column(full, "loss"));

        const RunFolder plain = trained("plain", {"data.decoder=nvdec"});
        VERIFY_CONTAINS(readText(plain.log()), "NVDEC needs a run on a GPU");
        QVERIFY(column(plain, "loss") != column(full, "loss"));
        // Validation reads the files themselves.
        QCOMPARE(column(plain, "val_zero_loss").at(0), column(full, "val_zero_loss").at(0));
    }

    void reportsThroughputOnSyntheticClips() {
        const Scratch scratch;
        const Outcome outcome =
            engine(commandFor("train", scratch.path(),
                              joined(tiny({"train.steps=1 epoch", "data.epoch_clips=8",
                                           "train.peak_tflops=0.5", "train.precision=bf16"}),
                                     onRanks(2))));
        VERIFY_EXIT(outcome, 0);
        const auto rows = readMetrics(RunFolder(scratch.path()));
        QCOMPARE(rows.size(), 2);
        // 8 tokens of 32 are visible: embedding 12,288, encoder 26,624, bridge 2,048, decoder 102,400, head
        // 36,864.
        const double operations = 6 * 180'224;
        const double rate = 2 / rows[1]["step_seconds"];
        QVERIFY(std::abs(rows[1]["samples_per_device_second"] / rate - 1) < 1e-4);
        QVERIFY(std::abs(rows[1]["mfu"] / (rate * operations / 0.5e12) - 1) < 1e-4);
        QCOMPARE(publishedTeraflops("NVIDIA A100-SXM4-80GB"), 312.0);
        QCOMPARE(publishedTeraflops("NVIDIA H20"), 148.0);
        QVERIFY(!publishedTeraflops("NVIDIA H100 PCIe") && !publishedTeraflops("NVIDIA RTX A1000"));
    }

    /// One machine has only flat clips, whose targets are zeros, so each step shows what the other one has
    /// read.
    void eachMachineTrainsOnItsOwnClips() {
        const Scratch scratch;
        const TextList paths{writeClips(scratch, "flat", 3, true), writeClips(scratch, "rich", 2, false)};
        trainOnTwoMachines(scratch / "run", paths,
                           tiny({"data.synthetic=false", "data.epoch_clips=12", "train.steps=1 epoch",
                                 "train.batch_size=2", "validation.clips=1"}));
        const std::vector<double> zeroLosses = column(RunFolder(scratch / "run"), "zero_loss");
        QCOMPARE(zeroLosses.size(), 3);
        for (const double loss : zeroLosses)
            QVERIFY2(loss > 0.25 && loss < 0.5, std::to_string(loss).c_str());
    }

    /// Flat clips score zero, so the result is the other machine's, by its share of the ranks.
    void eachMachineValidatesOnAllOfItsOwnClips() {
        const Scratch scratch;
        const TextList paths{writeClips(scratch, "rich", 3, false), writeClips(scratch, "flat", 2, true)};
        const TextList settings = tiny({"data.synthetic=false", "data.epoch_clips=4", "train.steps=1",
                                        "train.batch_size=1", "validation.clips=1", "validation.draws=1"});
        trainOnTwoMachines(scratch / "both", paths, settings);
        const Outcome outcome = engine(commandFor("train", scratch / "alone", joined(settings, {paths[0]})));
        VERIFY_EXIT(outcome, 0);
        const double alone = column(RunFolder(scratch / "alone"), "val_zero_loss").at(0);
        QVERIFY(alone > 0.1);
        QVERIFY(std::abs(column(RunFolder(scratch / "both"), "val_zero_loss").at(0) - alone / 2) < 1e-5);
    }

    void syntheticTrainingValidatesOnRealClips() {
        const Scratch scratch;
        writeClips(scratch, "flat", 2, true);
        const Outcome outcome = engine(commandFor(
            "train", scratch / "run",
            tiny({"train.steps=1", "train.batch_size=1", "validation.path=" + (scratch / "flat").string()})));
        VERIFY_EXIT(outcome, 0);
        QVERIFY(column(RunFolder(scratch / "run"), "zero_loss").at(0) > 0.9);
        // Flat clips score zero, which is not recorded; synthetic ones would score as in training.
        QCOMPARE(column(RunFolder(scratch / "run"), "val_loss").size(), 1);
        QVERIFY(column(RunFolder(scratch / "run"), "val_zero_loss").empty());
    }

    void theExportedProcessorGivesTheTrainedSize() {
        const auto processor = [](const std::string& width) {
            const Scratch scratch;
            LoadedMae(tiny({"data.width=" + width})).recipe->exportTo(scratch.path(), at::kFloat);
            return nlohmann::json::parse(readText(scratch / "preprocessor_config.json"));
        };
        const nlohmann::json wide = processor("24");
        QCOMPARE(wide["size"].dump(), R"({"height":16,"width":24})");
        QCOMPARE(wide["crop_size"].dump(), wide["size"].dump());
        QCOMPARE(processor("16")["size"].dump(), R"({"shortest_edge":16})");
    }

    void checkEstimatesThePublishedRun() {
        const Scratch scratch;
        const Outcome outcome =
            engine(commandFor("check", scratch / "run", {"train.batch_size=2", "preview.every=10"}));
        VERIFY_EXIT(outcome, 0);
        VERIFY_CONTAINS(outcome.out, "94,210,944 trained");
        VERIFY_CONTAINS(outcome.out, "Duration");
    }

    void refusesWhatCannotTrain_data() {
        QTest::addColumn<QString>("setting");
        QTest::addColumn<QString>("expected");
        QTest::newRow("all hidden") << "train.mask_ratio=0.95" << "would show none of a frame's 16 patches";
        QTest::newRow("none hidden") << "train.mask_ratio=0" << "would hide none";
        QTest::newRow("one patch") << "model.patch=16" << "only one patch of 16×16";
        QTest::newRow("heads") << "model.heads=3" << "3 heads do not divide a width of 16";
        QTest::newRow("two means") << "data.mean=[0.5, 0.5]" << "expected three numbers";
        QTest::newRow("deviation in levels") << "data.std=[58, 57, 57]" << "data.std: expected";
        QTest::newRow("crop larger than the clip")
            << "data.crop_scales=[1.5]" << "data.crop_scales: expected";
        QTest::newRow("no clips") << "data.path=" << "unless data.synthetic is on";
        QTest::newRow("no epoch") << "data.per_machine=true" << "data.epoch_clips: must be given";
    }

    void refusesWhatCannotTrain() {
        QFETCH(QString, setting);
        QFETCH(QString, expected);
        Log log;
        const TextList settings = tiny({"data.path=demo://falling-shapes", setting.toStdString()});
        VERIFY_CONTAINS(complaint([&] { Job(maeConfig(settings), makeRecipe, log); }),
                        expected.toStdString());
    }
};

REGISTER_TEST(TestMae)

}  // namespace tst_mae

#include "tst_mae.moc"
