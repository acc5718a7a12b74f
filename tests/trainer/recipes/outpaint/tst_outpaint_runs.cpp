// The outpainting demo's runs and samples, as a user gets them.

#include "tests/support/ranks.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/previews.h"

namespace tst_outpaint_runs {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

fs::path demo() {
    return inSource("configs/demo/outpaint.yaml");
}

TextList quick(const TextList& overrides) {
    return joined({"devices=cpu", "data.path=demo://falling-shapes", "data.frames=2", "train.steps=2",
                   "train.batch_size=2", "validation.clips=2", "validation.draws=1", "preview.steps=2",
                   "preview.every=0"},
                  overrides);
}

Outcome command(TextList arguments, const TextList& settings) {
    for (const std::string& setting : settings) arguments.insert(arguments.end(), {"--set", setting});
    return engine(arguments);
}

std::vector<double> lossesWith(const TextList& overrides) {
    const Scratch scratch;
    Log log;
    train(Job(loadConfig(recipeCatalog(), demo(), quick(overrides)), makeRecipe, log),
          RunFolder(scratch.path()), log, {});
    return column(RunFolder(scratch.path()), "loss");
}

Tensor levelsOf(const fs::path& video) {
    return toBytes(readAllFrames(video, probeVideo(video))).to(at::kFloat);
}

double meanGap(const Tensor& a, const Tensor& b) {
    return (a - b).abs().mean().item<double>();
}

}  // namespace

class TestOutpaintRuns : public QObject {
    Q_OBJECT

    Scratch shared_;
    RunFolder run_{shared_ / "run"};
    std::string source_ = "sample.source=" + (shared_ / "clip.mkv").string();

private Q_SLOTS:
    void initTestCase() {
        ffmpeg(
            "-f lavfi -i color=size=46x38:rate=25,format=gbrp,crop=45:38,geq=r=5*X:g=6*Y:b=80*N "
            "-frames:v 3 -c:v ffv1",
            shared_ / "clip.mkv");
        const Outcome outcome = command({"train", demo(), "--run-dir", run_.root()},
                                        quick({"preview.every=2", "optimizer.warmup_steps=0"}));
        VERIFY_EXIT(outcome, 0);
    }

    void previewsShowTheClipTheMaskedInputAndTheResult() {
        const auto before = readPreviewIndex(run_.sample(0));
        QCOMPARE(before.size(), 2U);
        const auto panels = levelsOf(before[0].video).chunk(3, 2);
        QCOMPARE(panels[0].sizes().vec(), (Shape{2, 64, 64, 3}));
        const Tensor grey = (panels[1] - 127.5).abs().amax(-1) < 12;
        const Tensor kept = (panels[1] - panels[0]).abs().amax(-1) < 12;
        QVERIFY(grey.sum().item<int>() > 3000 && kept.sum().item<int>() > 1400 &&
                (grey | kept).sum().item<int>() > 7900);

        const auto later = levelsOf(readPreviewIndex(run_.sample(2))[0].video).chunk(3, 2);
        QVERIFY(meanGap(later[1], panels[1]) < 0.5);
        QVERIFY(meanGap(later[2], panels[2]) > 1);
    }

    void aClipGrowsInRoundsAroundItsOwnPixels() {
        const Scratch scratch;
        const Outcome outcome =
            command({"sample", run_.root(), "--out", scratch.path(), "--prompt", "a red circle"},
                    {source_, "sample.width=130", "sample.height=50", "sample.left=4", "sample.feather=2",
                     "data.path=/no/such/clips"});
        VERIFY_EXIT(outcome, 0);
        VERIFY_CONTAINS(outcome.err, "3 frames of clip.mkv will grow from 45×38 to 130×50 in 2 rounds");
        const fs::path video = trimmed(outcome.out);
        QVERIFY(std::abs(probeVideo(video).fps - 25) < 0.01);
        const Tensor canvas = levelsOf(video);
        QCOMPARE(canvas.sizes().vec(), (Shape{3, 50, 130, 3}));
        const auto inner = [](const Tensor& clip, int left, int top) {
            return clip.narrow(1, top + 4, 30).narrow(2, left + 4, 37);
        };
        QVERIFY(meanGap(inner(canvas, 4, 6), inner(levelsOf(shared_ / "clip.mkv"), 0, 0)) < 3);
    }

    void anExportSamplesAsItsRunDoes() {
        const Scratch scratch;
        QCOMPARE(engine({"export", run_.root(), "--out", scratch / "export"}).status, 0);
        const TextList canvas{source_, "sample.width=64"};
        const Outcome ofRun = command({"sample", run_.root(), "--out", scratch / "a"}, canvas);
        const Outcome ofExport = command(
            {"sample", demo(), "--out", scratch / "b"},
            quick(joined(canvas,
                         {"seed=5", "anchor.random_encoder=false",
                          "model.checkpoint=" + (scratch / "export/outpaint.safetensors").string(),
                          "anchor.encoder=" + (scratch / "export/anchor_encoder.safetensors").string()})));
        VERIFY_EXIT(ofExport, 0);
        QVERIFY(pixelsOf(trimmed(ofRun.out)) == pixelsOf(trimmed(ofExport.out)));
    }

    void theEncoderCountsOnlyForAnchorsThatAreKept() {
        const Scratch scratch;  // an encoder that is one block deeper gives other features
        nlohmann::json sizes = JsonFile(inSource("resources/models/small-sam/config.json")).root();
        sizes["num_hidden_layers"] = 3;
        const std::string other =
            "anchor.encoder=" + scratch.write("config.json", sizes.dump()).parent_path().string();
        QCOMPARE(lossesWith({"train.anchor_dropout=1"}), lossesWith({"train.anchor_dropout=1", other}));
        QVERIFY(lossesWith({"train.anchor_dropout=0"}) != lossesWith({"train.anchor_dropout=0", other}));
    }

    void checkEstimatesIt() {
        const Outcome outcome = command({"check", demo(), "--json"}, quick({"preview.every=1"}));
        VERIFY_EXIT(outcome, 0);
        VERIFY_CONTAINS(outcome.out, "Activations");
    }

    void badInputIsNamed_data() {
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<QString>("message");
        QTest::newRow("no growth")
            << TextList{source_} << "sample.width: this or sample.height must be more than the clip's 45×38";
        QTest::newRow("a smaller canvas") << TextList{source_, "sample.width=64", "sample.height=30"}
                                          << "sample.height: is 30, but the clip is already 38 pixels high";
        QTest::newRow("off the canvas")
            << TextList{source_, "sample.width=64", "sample.left=20"} << "the most is 19";
        QTest::newRow("no video") << TextList{"sample.source=" + demo().string(), "sample.width=64"}
                                  << "sample.source: cannot read";
        QTest::newRow("anchors upside down")
            << TextList{"windows.min_anchor_height=80"}
            << "windows.min_anchor_height: is 80, above windows.max_anchor_height, which is 72";
        QTest::newRow("windows too large")
            << TextList{"windows.max_anchor_width=400"} << "the windows cannot fit";
        QTest::newRow("strides upside down")
            << TextList{"data.stride=3", "data.max_stride=2"} << "data.max_stride: is 2, below data.stride";
        QTest::newRow("strides and a rate")
            << TextList{"data.fps=8", "data.max_stride=2"} << "either this or data.fps";
    }

    void badInputIsNamed() {
        QFETCH(const TextList, settings);
        QFETCH(const QString, message);
        Log log;
        VERIFY_CONTAINS(complaint([&] {
                            const Job job(loadConfig(recipeCatalog(), demo(), quick(settings)), makeRecipe,
                                          log);
                        }),
                        message.toStdString());
    }
};

REGISTER_TEST(TestOutpaintRuns)

}  // namespace tst_outpaint_runs

#include "tst_outpaint_runs.moc"
