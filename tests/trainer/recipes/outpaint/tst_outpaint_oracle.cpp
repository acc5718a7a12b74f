#include <ATen/core/grad_mode.h>

#include "tests/support/oracle.h"
#include "tests/support/runs.h"
#include "trainer/config/loader.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/engine/step/train_state.h"
#include "trainer/engine/trainable.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/outpaint/canvas.h"

namespace tst_outpaint_oracle {

using namespace reelsmith;
using namespace reelsmith::outpaint;
using namespace reelsmith::testing;

namespace {

std::string from(const std::string& key, const fs::path& name) {
    return key + "=" + fixture(name).string();
}

/// The published recipe on the small model of tests/oracle/outpaint.py.
Config small(const TextList& overrides = {}) {
    const TextList settings{from("model.path", "motion/sd2"),
                            from("model.checkpoint", "outpaint/checkpoint.ckpt"),
                            from("anchor.encoder", "outpaint/sam.pth"),
                            "data.path=.",
                            "model.positions=8",
                            "data.frames=4",
                            "data.width=24",
                            "data.height=16",
                            "anchor.tokens=5",
                            "anchor.layers=2",
                            "anchor.head_size=4"};
    return loadConfig(recipeCatalog(), inSource("configs/outpaint/follow-your-canvas.yaml"),
                      joined(settings, overrides));
}

struct Loaded {
    explicit Loaded(const TextList& overrides = {}) : config(small(overrides)), model(config, log) {
        for (const Network& network : model.networks())
            network.parameters->residency().load(at::kCPU, Seed());
    }
    ParameterSet& unet() { return *model.networks()[0].parameters; }

    std::string logged;
    Log log{[this](Log::Level, const std::string& line) { logged += line; }};
    Config config;
    Pipeline model;
};

std::map<std::string, Shape> publishedShapes(const std::string& name) {
    return JsonFile(fixture("outpaint/published-" + name + ".json")).root();
}

}  // namespace

class TestOutpaintOracle : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void aStepHasTheLossAndGradientsOfTheReference() {
        Loaded loaded;
        const NamedTensors step = fixtureTensors("outpaint/step");
        for (const auto& [name, tensor] : loaded.unet().tensors()) {
            tensor.requires_grad_(loaded.unet().isTrainable(name));
        }
        const Tensor loss =
            loaded.model.loss(step, {step.at("posterior_noise"), step.at("noise"), {999, 4, 511}},
                              {step.at("masked_noise"), step.at("keeps")});
        VERIFY_WITHIN(relativeError(loss, step.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(loaded.unet(), loss, step), oracleTolerance);
    }

    void aCanvasMatchesTilesSteppedOneByOne_data() {
        QTest::addColumn<QString>("upstream");
        QTest::newRow("as trained") << "false";
        QTest::newRow("as upstream") << "true";
    }

    void aCanvasMatchesTilesSteppedOneByOne() {
        QFETCH(const QString, upstream);
        const NamedTensors expected = fixtureTensors("outpaint/canvas");
        const Scratch scratch;
        const std::vector<uint8_t> rgb = toFrames(toPixels(expected.at("source"))).rgb;
        const fs::path raw = scratch.write("clip.rgb", std::string(rgb.begin(), rgb.end()));
        ffmpeg("-f rawvideo -pix_fmt rgb24 -s 20x12 -i " + raw.string() + " -c:v ffv1", scratch / "clip.mkv");
        Loaded loaded({"sample.source=" + (scratch / "clip.mkv").string(), "sample.width=40",
                       "sample.height=24", "sample.left=9", "sample.feather=0", "sample.anchor_guidance=2",
                       "preview.guidance=3", "preview.steps=2", "preview.batch_size=3",
                       "sample.upstream_positions=" + upstream.toStdString()});
        const at::NoGradGuard noGrad;
        const Frames result = Canvas(loaded.config, loaded.model, loaded.log)
                                  .render(expected.at("text")[0], expected.at("text")[1], Seed(0),
                                          {.device = at::kCPU, .throwIfInterrupted = [] {}});
        const auto levelsOff =
            (toBytes(result) - expected.at(upstream.toStdString())).abs().max().item<double>();
        VERIFY_WITHIN(levelsOff, 0.6);  // half a level is rounding
    }

    void publishedSizesHaveThePublishedTensors() {
        UNetMotionConfig base = UNetMotionConfig::read(fixture("motion/published/sd21"));
        base.motion = {.positions = 64};
        base.useMotionMidBlock = true;
        ParameterSet unet;
        const OutpaintUNet network(Weights(unet), base, {});
        auto shapes = unet.shapes();
        const std::map<std::string, Shape> described{
            {"conv_in.weight", {320, 9, 3, 3}},
            {"fps_embedding.linear_1.weight", {1280, 320}},
            {"add_cond_embedding.linear_1.weight", {1024, 1920}},
            {"mid_block.attentions.0.transformer_blocks.0.attn2.to_k_ip.weight", {1280, 1024}},
            {"temporal_proj.patch_embed.weight", {1024, 256, 4, 4}},
            {"temporal_proj.attn_temp_2.to_q.weight", {512, 1024}},
            {"temporal_proj.ff_2.3.weight", {1024, 4096}},
            {"image_proj_model.latents", {1, 64, 1024}},
            {"image_proj_model.layers.3.0.to_kv.weight", {1536, 1024}}};
        for (const auto& [name, shape] : described) QCOMPARE(shapes.at(name), shape);
        QCOMPARE(std::erase_if(
                     shapes,
                     [](const auto& entry) { return entry.first.ends_with(".pe") && entry.second[1] == 64; }),
                 42U);
        QVERIFY(shapes == publishedShapes("unet"));
        std::map<bool, int64_t> counts;
        for (const auto& [name, shape] : shapes)
            counts[UNetMotionModel::isMotionKey(name)] += c10::multiply_integers(shape);
        QCOMPARE(counts[true], 453'209'280);
        QCOMPARE(counts[false], 970'061'316);

        ParameterSet sam;
        const SamImageEncoder encoder(Weights(sam), {});
        QVERIFY(sam.shapes() == publishedShapes("sam"));
        QCOMPARE(sam.numel(), 89'670'912);
    }

    void parameterGroupsHaveThePublishedLrRatios() {
        Log log;
        const Config config = small();
        const TrainableParams trained =
            selectTrainableParameters(*makeRecipe(config, log), config).at("unet");
        for (const char* name : {"image_proj_model.latents", "add_cond_embedding.linear_1.bias",
                                 "mid_block.attentions.0.transformer_blocks.0.attn2.to_v_ip.weight"})
            QCOMPARE(trained.at(name).lrRatio, 2);
        for (const char* name :
             {"conv_in.weight", "fps_embedding.linear_2.weight", "temporal_proj.norm1.bias",
              "mid_block.motion_modules.0.temporal_transformer.proj_in.weight"})
            QCOMPARE(trained.at(name).lrRatio, 1);
        for (const auto& entry : trained)
            QVERIFY(!UNetMotionModel::isBaseKey(entry.first) || entry.first.starts_with("conv_in."));
    }

    void startsFromAMotionModuleWithTheNewInputsAtZero() {
        Loaded loaded(
            {"model.checkpoint=", from("model.motion_module", "motion/v2.ckpt"), "model.positions=64"});
        const Tensor first = loaded.unet().tensor("conv_in.weight");
        QVERIFY(first.narrow(1, 0, 4).equal(
            openMotionWeights(fixture("motion/sd2/unet")).read("conv_in.weight")));
        QVERIFY(first.slice(1, 4).equal(at::zeros({16, 5, 3, 3})));
        QVERIFY(!loaded.unet().tensor("fps_embedding.linear_2.weight").any().item<bool>());
        for (const auto& [name, tensor] : TensorFile(fixture("motion/v2.ckpt")).readAll())
            QVERIFY(loaded.unet().tensor(name).equal(name.ends_with(".pe") ? resizePositions(tensor, 64)
                                                                           : tensor));
    }

    void startsFromAnImageModelsCheckpoint() {
        Loaded loaded({from("model.checkpoint", "motion/sd2/unet")});
        QVERIFY(loaded.unet()
                    .tensor("conv_out.weight")
                    .equal(openMotionWeights(fixture("motion/sd2/unet")).read("conv_out.weight")));
    }

    void startsFromAnAnimateDiffCheckpoint() {
        Loaded loaded({from("model.path", "motion/sd1"), from("model.checkpoint", "motion/checkpoint.ckpt"),
                       "model.resnet_norm=pooled"});
        VERIFY_CONTAINS(
            loaded.logged,
            "has no add_cond_embedding, fps_embedding, image_proj_model, temporal_proj, to_k_ip and to_v_ip");
    }

    void ipAdapterWeightsGoWhereDiffusersNumbersThem() {
        Loaded loaded({from("model.ip_adapter", "outpaint/ip-adapter.bin")});
        for (const auto& [name, tensor] : fixtureTensors("outpaint/ip-adapter-placed"))
            QVERIFY2(loaded.unet().tensor(name).equal(tensor), name.c_str());
        VERIFY_CONTAINS(loaded.logged, "image_proj_model.proj_in.weight has another shape in ip-adapter.bin");
    }

    void anExportHasTheCheckpointsTensors() {
        const Scratch scratch;
        Loaded().model.save(scratch.path(), at::kFloat);
        QVERIFY(sameTensors(scratch / "outpaint.safetensors", fixture("outpaint/checkpoint.ckpt")));
        QVERIFY(sameTensors(fixture("outpaint/checkpoint.ckpt"), scratch / "outpaint.safetensors"));
        QVERIFY(sameTensors(scratch / "anchor_encoder.safetensors", fixture("outpaint/sam.pth")));
    }

    void filesThatDoNotFitAreRefused_data() {
        QTest::addColumn<TextList>("overrides");
        QTest::addColumn<QString>("key");
        QTest::addColumn<QString>("reason");
        QTest::newRow("another base")
            << TextList{from("model.path", "motion/sd1")} << "model.checkpoint" << "Misshapen tensors";
        QTest::newRow("other tokens") << TextList{"anchor.tokens=6"} << "model.checkpoint"
                                      << "image_proj_model.latents is [1, 5, 20], not [1, 6, 20]";
        QTest::newRow("no use for the anchor")
            << TextList{"anchor.enabled=false"} << "model.checkpoint" << "Unused tensors";
        QTest::newRow("modules for a checkpoint") << TextList{from("model.checkpoint", "motion/v2.ckpt")}
                                                  << "model.checkpoint" << "Missing tensors";
        QTest::newRow("no sign of the norms")
            << TextList{from("model.path", "motion/sd1"), from("model.checkpoint", "motion/checkpoint.ckpt")}
            << "model.resnet_norm" << "cannot be recognised";
        QTest::newRow("no motion") << TextList{from("model.motion_module", "outpaint/sam.pth")}
                                   << "model.motion_module" << "holds no motion modules";
        QTest::newRow("no adapter") << TextList{from("model.ip_adapter", "outpaint/sam.pth")}
                                    << "model.ip_adapter" << "Missing tensors";
        QTest::newRow("no SAM") << TextList{from("anchor.encoder", "motion/v2.ckpt")} << "anchor.encoder"
                                << "holds no Segment Anything encoder";
        QTest::newRow("SAM not named")
            << TextList{"anchor.encoder="} << "anchor.encoder" << "must name a SAM encoder";
        QTest::newRow("too many frames")
            << TextList{"data.frames=9"} << "data.frames" << "the position tables have 8 rows";
    }

    void filesThatDoNotFitAreRefused() {
        QFETCH(const TextList, overrides);
        QFETCH(const QString, key);
        QFETCH(const QString, reason);
        Log log;
        const std::string message = complaint([&] { makeRecipe(small(overrides), log); });
        VERIFY_CONTAINS(message, key.toStdString() + ": ");
        VERIFY_CONTAINS(message, reason.toStdString());
    }
};

REGISTER_TEST(TestOutpaintOracle)

}  // namespace tst_outpaint_oracle

#include "tst_outpaint_oracle.moc"
