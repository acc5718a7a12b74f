#include <ATen/core/grad_mode.h>

#include "tests/support/oracle.h"
#include "tests/support/pose_data.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/pose/skeleton_drawing.h"
#include "trainer/dataset/sampling/random_resized_crop.h"
#include "trainer/hub/hub.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/models/io/model_files.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/recipes/pose/animation.h"
#include "trainer/recipes/pose/checkpoint_files.h"
#include "trainer/recipes/pose/pipeline.h"
#include "trainer/weights/forward_context.h"

namespace tst_pose_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

std::string setting(const std::string& key, const std::string& name) {
    return fmt::format("{}={}", key, fixture("pose/" + name).string());
}

Config configOf(int stage, const TextList& overrides = {}) {
    TextList all{
        setting("model.path", "base"), setting("model.image_encoder", "dinov2"),
        "model.random_encoder=false",  setting("model.checkpoint", fmt::format("stage{}.ckpt", stage)),
        "model.guider_widths=[4, 6]",  "preview.steps=3",
        "preview.guidance=2"};
    if (stage == 2)
        all.insert(all.end(),
                   {"model.stage=2", "data.frames=3", "model.motion_heads=2", setting("model.vae", "svd")});
    all.insert(all.end(), overrides.begin(), overrides.end());
    return quickPose(all);
}

struct LoadedModel {
    explicit LoadedModel(const Config& config) : model(config, log) {
        for (const Network& network : model.networks())
            network.parameters->residency().load(at::kCPU, Seed());
    }

    std::string logged;
    Log log{[this](Log::Level, const std::string& line) { logged += line + "\n"; }};
    pose::Pipeline model;
};

/// The worst error among the gradients of the tensors that train. Those that `expected` lacks must get none.
double worstError(const ParameterSet& parameters, const NamedTensors& expected, const std::string& prefix) {
    double worst = 0;
    double floor = 0;
    const NamedTensors tensors = parameters.tensors();
    for (const auto& [name, tensor] : tensors) {
        if (tensor.grad().defined())
            floor += 0.01 * tensor.grad().norm().item<double>() / static_cast<double>(tensors.size());
    }
    for (const auto& [name, tensor] : tensors) {
        const auto wanted = expected.find(prefix + name);
        if (!tensor.requires_grad()) continue;
        if (tensor.grad().defined() != (wanted != expected.end())) return INFINITY;
        if (!tensor.grad().defined()) continue;
        const double error = (tensor.grad() - wanted->second).norm().item<double>() /
                             std::max(wanted->second.norm().item<double>(), floor);
        if (std::isnan(error)) return error;
        worst = std::max(worst, error);
    }
    return worst;
}

Frames framesOf(const Tensor& bytes) {
    return toFrames(toPixels(bytes));
}

std::map<std::string, Shape> storedShapes(const std::string& name) {
    return JsonFile(fixture("pose/published") / name).root().get<std::map<std::string, Shape>>();
}

}  // namespace

class TestPoseOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void imageEncoder_data() {
        QTest::addColumn<std::string>("name");
        QTest::newRow("GELU") << std::string("pose/dinov2");
        QTest::newRow("SwiGLU") << std::string("pose/dinov2-gated");
    }

    void imageEncoder() {
        QFETCH(std::string, name);
        const NamedTensors expected = fixtureTensors(name);
        ParameterSet parameters;
        const Dinov2Model dino(Weights(parameters), Dinov2Config::read(fixture(name)));
        loadForGradients(parameters, openWeights(fixture(name)));
        for (const std::string size : {"stored", "other"})
            VERIFY_WITHIN(relativeError(dino(Dinov2Model::normalize(expected.at(size))),
                                        expected.at(size + ".features")),
                          oracleTolerance);
    }

    void publishedImageEncoderMatchesOnARealFrame() {
        if (!fs::exists(fixture("pose/dinov2-small.safetensors")))
            QSKIP("facebook/dinov2-small could not be downloaded");
        const NamedTensors expected = fixtureTensors("pose/dinov2-small");
        LoadedModel loaded(
            quickPose({"model.image_encoder=hf://facebook/dinov2-small", "model.random_encoder=false"}));
        const Tensor features = loaded.model.encoders().encodeImage(expected.at("picture"));
        QCOMPARE(features.sizes().vec(), (Shape{1, 375, 384}));
        VERIFY_WITHIN(relativeError(features, expected.at("features")), oracleTolerance);
    }

    void temporalDecoder() {
        const NamedTensors expected = fixtureTensors("pose/svd");
        ParameterSet parameters;
        const TemporalDecoder decoder(Weights(parameters),
                                      AutoencoderConfig::readAs(fixture("pose/svd/vae"), true));
        TensorFile file = openWeights(fixture("pose/svd/vae"));
        file.rename(
            [](const std::string& name) { return name.starts_with("decoder.") ? name.substr(8) : ""; });
        loadForGradients(parameters, std::move(file));
        const Tensor output = decoder(expected.at("latents").unsqueeze(0))[0];
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
    }

    void guider_data() {
        QTest::addColumn<int>("frames");
        QTest::newRow("a clip") << 3;
        QTest::newRow("one frame, which skips the motion modules") << 1;
    }

    void guider() {
        QFETCH(int, frames);
        const NamedTensors expected = fixtureTensors(fmt::format("pose/guider-{}", frames));
        ParameterSet parameters;
        const PoseGuider guider(Weights(parameters), {.widths = {4, 6, 8},
                                                      .unetWidths = {16, 24, 32},
                                                      .groups = 4,
                                                      .motion = MotionOptions{.heads = 2}});
        loadForGradients(parameters, TensorFile(fixture("pose/guider-weights.safetensors")));
        std::vector<Tensor> residuals = guider(expected.at("controls"));
        for (Tensor& residual : residuals) residual = residual.flatten();
        const Tensor output = at::cat(residuals);
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        (output * expected.at("direction")).sum().backward();
        VERIFY_WITHIN(worstError(parameters, expected, "grad."), oracleTolerance);
    }

    void wholeStep_data() {
        QTest::addColumn<std::string>("name");
        QTest::addColumn<int>("stage");
        QTest::addColumn<TextList>("settings");
        QTest::newRow("stage 1") << std::string("step-1") << 1 << TextList();
        QTest::newRow("stage 1, recomputed")
            << std::string("step-1") << 1 << TextList{"train.activation_checkpointing=true"};
        QTest::newRow("from the middle up, with the reference at the clip's timestep")
            << std::string("step-midup") << 1
            << TextList{"model.fusion_blocks=midup", "model.fix_ref_t=false"};
        QTest::newRow("without the reference") << std::string("step-dropped") << 1 << TextList();
        QTest::newRow("stage 2") << std::string("step-2") << 2 << TextList();
    }

    void wholeStep() {
        QFETCH(std::string, name);
        QFETCH(int, stage);
        QFETCH(TextList, settings);
        const NamedTensors expected = fixtureTensors("pose/" + name);
        const Config config = configOf(stage, settings);
        LoadedModel loaded(config);
        for (const Network& network : loaded.model.trainable()) {
            for (const auto& [key, tensor] : network.parameters->tensors()) {
                tensor.requires_grad_(network.parameters->isTrainable(key));
                QCOMPARE(tensor.requires_grad(),
                         !key.ends_with(".pe") && (stage == 1 || UNetMotionModel::isMotionKey(key)));
            }
        }
        const ForwardContext context(
            {.gradientCheckpointing = config.flag("train.activation_checkpointing")});
        const Tensor loss = loaded.model.loss(expected,
                                              {.posteriorNoise = expected.at("posterior_noise"),

                                               .noise = expected.at("noise"),
                                               .timesteps = {40, 610},
                                               .snrGamma = 5},
                                              expected.at("reference_noise"));
        VERIFY_WITHIN(relativeError(loss, expected.at("loss")), oracleTolerance);
        loss.backward();
        for (const Network& network : loaded.model.trainable())
            VERIFY_WITHIN(worstError(*network.parameters, expected, "grad." + network.name + "."),
                          oracleTolerance);
    }

    void sampling_data() {
        QTest::addColumn<int>("stage");
        QTest::addColumn<TextList>("settings");
        QTest::newRow("stage 1, with the reference at each timestep")
            << 1 << TextList{"model.fix_ref_t=false"};
        QTest::newRow("stage 2, in overlapping windows") << 2 << TextList{"train.reference_dropout=0"};
    }

    void sampling() {
        QFETCH(int, stage);
        QFETCH(TextList, settings);
        const NamedTensors expected = fixtureTensors(fmt::format("pose/sample-{}", stage));
        const Config config = configOf(stage, settings);
        const LoadedModel loaded(config);
        const auto controls = expected.at("controls").split(3, -1);
        const pose::PoseInputs inputs{framesOf(expected.at("reference")),
                                      framesOf(expected.at("encoder_image")),
                                      {framesOf(controls[0]), framesOf(controls[1]), framesOf(controls[2])}};
        const at::NoGradGuard noGrad;
        const pose::Animation animation(loaded.model, inputs,
                                        pose::AnimationOptions::from(config, loaded.model), at::kCPU, [] {});
        const Tensor latents = animation.denoise(expected.at("noise"), 0, {});
        VERIFY_WITHIN(relativeError(latents, expected.at("latents")), oracleTolerance);
        VERIFY_WITHIN(relativeError(loaded.model.encoders().decodeLatents(expected.at("latents")),
                                    expected.at("decoded")),
                      oracleTolerance);
        std::vector<Tensor> parts = expected.at("decoded").split(2);
        pose::matchColours(parts, toPixels(expected.at("reference")));
        VERIFY_WITHIN(relativeError(at::cat(parts), expected.at("matched")), oracleTolerance);
    }

    void anExportIsTheReleasedLayout() {
        const Scratch scratch;
        const LoadedModel loaded(configOf(2));
        pose::writeCheckpoint(loaded.model.trainable(), scratch.path(), at::kFloat);
        const Outcome outcome =
            runProgram(REELSMITH_PYTHON, {"-B", inSource("tests/oracle/read_pose_export.py"),
                                          scratch / "checkpoint.ckpt", fixture("pose/stage2.ckpt")});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        const LoadedModel again(configOf(2, {"model.checkpoint=" + scratch.path().string()}));
        for (size_t i = 0; i < again.model.trainable().size(); ++i) {
            for (const auto& [key, tensor] : again.model.trainable()[i].parameters->tensors())
                QVERIFY(tensor.equal(loaded.model.trainable()[i].parameters->tensor(key)));
        }
    }

    void stageTwoTakesAMotionFileAndSaysWhatItLeavesOut() {
        const TextList start{setting("model.checkpoint", "stage1.ckpt"),
                             "model.motion_module=" + fixture("motion/v2.ckpt").string()};
        const LoadedModel loaded(configOf(2, start));
        VERIFY_CONTAINS(loaded.logged, "middle block is left out");
        const ParameterSet& main = *loaded.model.trainable().back().parameters;
        const std::string motion = "up_blocks.1.motion_modules.0.temporal_transformer.proj_out.weight";
        QVERIFY(main.tensor(motion).equal(TensorFile(fixture("motion/v2.ckpt")).read(motion)));
        QVERIFY(main.tensor("conv_in.weight")
                    .equal(TensorFile(fixture("pose/stage1.ckpt")).read("unet_main.conv_in.weight")));
        VERIFY_CONTAINS(LoadedModel(configOf(1, {setting("model.checkpoint", "stage2.ckpt")})).logged,
                        "motion modules are left out");
    }

    void filesThatDoNotFitAreNamed() {
        const auto fault = [](int stage, const std::string& change) {
            return complaint([&] { LoadedModel(configOf(stage, {change})); });
        };
        VERIFY_CONTAINS(fault(1, setting("model.checkpoint", "base/unet")),
                        "is not a RealisDance checkpoint");
        VERIFY_CONTAINS(fault(1, "model.guider_widths=[4, 8]"), "does not fit this model's pose_guider");
        VERIFY_CONTAINS(fault(1, "model.guider_widths=[4, 6, 8]"), "must be 2 numbers");
        VERIFY_CONTAINS(fault(1, setting("model.image_encoder", "base/vae")), "model.image_encoder");
        VERIFY_CONTAINS(fault(1, setting("model.path", "dinov2")), "it has no unet");
        VERIFY_CONTAINS(fault(2, "model.checkpoint="), "around the result of stage 1");
        VERIFY_CONTAINS(fault(2, "data.frames=33"), "must be from 2 to model.positions");
    }

    void thePublishedSizeHasTheReferenceKeysAndCounts() {
        const fs::path folder = fixture("pose/published");
        const Config config = loadConfig(recipeCatalog(), inSource("configs/pose/stage-2.yaml"),
                                         {"model.path=" + folder.string(), "data.path=" + folder.string()});
        const Dinov2Config large = Dinov2Config::read(folder / "dinov2");
        pose::Denoiser denoiser(
            pose::DenoiserConfig::from(config, UNetMotionConfig::read(folder / "unet"), large.width));
        std::map<std::string, Shape> shapes;
        std::map<std::string, int64_t> moving;
        for (const Network& network : denoiser.networks()) {
            for (const auto& [key, shape] : network.parameters->shapes()) {
                shapes[fmt::format("module.{}.{}", network.name, key)] = shape;
                if (UNetMotionModel::isMotionKey(key) && network.parameters->isTrainable(key))
                    moving[network.name] += c10::multiply_integers(shape);
            }
        }
        QVERIFY(shapes == storedShapes("stage2.json"));
        QCOMPARE(moving.at("unet_main"), 417'137'600);
        QCOMPARE((moving.at("unet_main") + moving.at("pose_guider") + 50'000) / 100'000, 5028);  // 502.8 M
        const std::map<std::string, Shape> listed{{"clip_projector.identity", {768, 1024}},
                                                  {"clip_projector.ff.net.0.proj", {4096, 1024}},
                                                  {"clip_projector.ff.net.2", {768, 2048}},
                                                  {"pose_guider.backbone.conv_in", {48, 3, 3, 3}},
                                                  {"pose_guider.backbone.blocks.4", {288, 96, 3, 3}},
                                                  {"pose_guider.backbone.blocks.5", {768, 96, 3, 3}},
                                                  {"pose_guider.gate_module.gate_layer.0", {128, 768, 3, 3}},
                                                  {"pose_guider.gate_module.gate_layer.2", {3, 128, 7, 7}},
                                                  {"pose_guider.blocks_0.0", {320, 768, 1, 1}},
                                                  {"pose_guider.blocks_2.0", {640, 320, 3, 3}},
                                                  {"pose_guider.block_4_out_proj", {1280, 1280, 1, 1}}};
        for (const auto& [layer, shape] : listed) QCOMPARE(shapes.at("module." + layer + ".weight"), shape);

        std::array<ParameterSet, 2> frozen;
        const Dinov2Model dino(Weights(frozen[0]), large);
        QCOMPARE(frozen[0].numel(), 304'368'640);
        const AutoencoderConfig svd = AutoencoderConfig::readAs(folder / "svd", true);
        const AutoencoderKL encoder(Weights(frozen[1]), svd);
        const TemporalDecoder decoder(Weights(frozen[1]) / "decoder", svd);
        QVERIFY(frozen[1].shapes() == storedShapes("svd.json"));
    }

    void skeletonsAreDrawnAsOpenCvDraws() {
        const NamedTensors expected = fixtureTensors("skeletons/drawn");
        const Track track = Track::open(fixture("skeletons/protocol-4.pkl"));
        const Size size = track.mediaAt(0).size;
        QVERIFY((size == Size{360, 640}));
        for (const bool faces : {false, true}) {
            const Tensor wanted = expected.at(faces ? "faces" : "plain");
            const Tensor drawn =
                toBytes(track.read(pose::stridedRange(6, 1), centerCropFraming(size, size), {size, faces}));
            // Some hues lie halfway between two levels.
            const auto unlike = ((drawn.to(at::kInt) - wanted).abs() > 1).any(-1).sum().item<double>();
            VERIFY_WITHIN(unlike / (wanted != 0).any(-1).sum().item<double>(),
                          0.01);  // of the lit pixels, all on edges
        }
        const Frames small =
            resizeAndCrop(framesOf(expected.at("plain")), centerCropFraming(size, {90, 120}));
        VERIFY_WITHIN(relativeError(toBytes(small), expected.at("small")), 0.03);
    }

    void everyFormOfPoseFileGivesTheSameSkeletons() {
        const auto drawn = [](const fs::path& file) {
            std::vector<uint8_t> all;
            for (const Pose& pose : readPoses(fixture("skeletons") / file))
                std::ranges::copy(drawSkeleton(pose, pose.size, true).rgb, std::back_inserter(all));
            return all;
        };
        const std::vector<uint8_t> expected = drawn("protocol-4.pkl");
        QCOMPARE(expected.size(), 6 * 360 * 640 * 3);
        for (const char* file :
             {"protocol-2.pkl", "protocol-3.pkl", "protocol-5.pkl", "numpy-1.pkl", "lists.pkl", "float32.pkl",
              "float16.pkl", "big-endian.pkl", "by-column-4.pkl", "by-column-5.pkl", "poses.json"})
            QVERIFY2(drawn(file) == expected, file);
        VERIFY_CONTAINS(complaint([&] { drawn("other-class.pkl"); }), "it holds a fractions.Fraction");
        VERIFY_CONTAINS(complaint([&] { drawn("object-array.pkl"); }), "only numbers are read");
    }

    void aDamagedPickleIsReadOrRefused() {
        const Scratch scratch;
        QFile file(fixture("skeletons/protocol-4.pkl"));
        QVERIFY(file.open(QIODevice::ReadOnly));
        const std::string sound = file.readAll().toStdString();
        int refused = 0;
        for (int64_t i = 0; i < 400; ++i) {
            std::string bytes = sound;
            bytes[(Seed(i) / "place").randint(i % 2 == 0 ? 600 : std::ssize(bytes))] =
                static_cast<char>(Seed(i).randint(256));
            const std::string logged = complaint([&] {
                for (const Pose& pose : readPoses(scratch.write("damaged.pkl", bytes)))
                    drawSkeleton(pose, {32, 32}, true);
            });
            refused += logged == "nothing thrown" ? 0 : 1;
        }
        QVERIFY(refused > 50 && refused < 400);
    }
};

REGISTER_TEST(TestPoseOracle)

}  // namespace tst_pose_oracle

#include "tst_pose_oracle.moc"
