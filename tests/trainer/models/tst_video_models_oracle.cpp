#include <ATen/core/grad_mode.h>

#include "tests/support/emulated_gpu.h"
#include "tests/support/video_models.h"
#include "trainer/base/json.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"
#include "trainer/models/wan/vae.h"
#include "trainer/ops/autocast.h"
#include "trainer/weights/forward_context.h"

namespace tst_video_models_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

std::map<std::string, Shape> shapesIn(const fs::path& folder) {
    return JsonFile(folder / "shapes.json").root();
}

}  // namespace

class TestVideoModels : public QObject {
    Q_OBJECT

    WanVaeConfig vaeConfig_;

private Q_SLOTS:
    void initTestCase() { vaeConfig_ = WanVaeConfig::read(videoFixture("wan/vae")); }

    void transformersMatchDiffusers_data() {
        QTest::addColumn<std::string>("family");
        QTest::addColumn<std::string>("place");
        QTest::addColumn<bool>("recomputes");
        const auto row = [](const char* name, const std::string& family, const std::string& place,
                            bool recomputes = false) {
            QTest::newRow(name) << family << place << recomputes;
        };
        row("SANA-Video", "sana", "sana/transformer");
        row("SANA-Video, recomputed", "sana", "sana/transformer", true);
        row("SANA-Video's base file", "sana", "original-sana/base.pth");
        row("a distillation's model.pt", "sana", "original-sana/model.pt");
        row("its average, as FSDP names it", "sana", "original-sana/ema.pt");
        row("Wan", "wan", "wan/transformer");
        row("Wan, recomputed", "wan", "wan/transformer", true);
        row("Wan's original folder", "wan", "original-wan");
        row("ComfyUI's file", "wan", "original-wan/comfyui.safetensors");
    }

    void transformersMatchDiffusers() {
        QFETCH(std::string, family);
        QFETCH(std::string, place);
        QFETCH(bool, recomputes);
        const NamedTensors expected = fixtureTensors("video/" + family);
        const LoadedTransformer model(place);
        const ForwardContext context({.gradientCheckpointing = recomputes});
        const Tensor output = (*model.network)(expected.at("noisy"), expected.at("timesteps"),
                                               Conditioning::of(expected.at("text")));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(model.parameters, output, expected), oracleTolerance);
    }

    void theCudaKernelsMatchDiffusers_data() { transformersMatchDiffusers_data(); }

    void theCudaKernelsMatchDiffusers() {
        const EmulatedGpu gpu;
        transformersMatchDiffusers();
        QVERIFY(gpu.launches.contains(ops::cuda::Kernel::rowNormBackwardWithSums));
    }

    void theCudaKernelsRunUnderAutocast_data() { transformersRunUnderAutocast_data(); }

    void theCudaKernelsRunUnderAutocast() {
        const EmulatedGpu gpu;
        transformersRunUnderAutocast();
    }

    void transformersRunUnderAutocast_data() {
        QTest::addColumn<std::string>("family");
        for (const std::string family : {"sana", "wan"}) QTest::newRow(family.c_str()) << family;
    }

    void transformersRunUnderAutocast() {
        QFETCH(std::string, family);
        const NamedTensors expected = fixtureTensors("video/" + family);
        const LoadedTransformer model(family + "/transformer");
        const Tensor output = [&] {
            const Autocast autocast(at::kCPU, at::kBFloat16);
            const ForwardContext context({.gradientCheckpointing = true});
            return (*model.network)(expected.at("noisy"), expected.at("timesteps"),
                                    Conditioning::of(expected.at("text")));
        }();
        QVERIFY(relativeError(output, expected.at("output")) > 1e-4);
        VERIFY_WITHIN(relativeError(output, expected.at("output")), 0.03);
        VERIFY_WITHIN(worstGradientError(model.parameters, output, expected), 0.3);
    }

    void timestepsByFrameEqualThoseBySample_data() { transformersRunUnderAutocast_data(); }

    void timestepsByFrameEqualThoseBySample() {
        QFETCH(std::string, family);
        const NamedTensors expected = fixtureTensors("video/" + family);
        const LoadedTransformer model(family + "/transformer");
        const Tensor& noisy = expected.at("noisy");
        const Tensor byFrame = expected.at("timesteps").unsqueeze(1).repeat({1, noisy.size(1)});
        const Tensor output = (*model.network)(noisy, byFrame, Conditioning::of(expected.at("text")));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(model.parameters, output, expected), oracleTolerance);
    }

    void aFramesTimestepReachesThatFrame_data() { transformersRunUnderAutocast_data(); }

    // With the layers that mix frames zeroed, each frame is denoised as if it were alone.
    void aFramesTimestepReachesThatFrame() {
        QFETCH(std::string, family);
        const NamedTensors expected = fixtureTensors("video/" + family);
        const LoadedTransformer model(family + "/transformer");
        const at::NoGradGuard noGrad;
        for (const auto& [name, tensor] : model.parameters.tensors()) {
            if (name.ends_with("attn1.to_out.0.weight") || name.ends_with("conv_temp.weight")) tensor.zero_();
        }
        const Tensor& noisy = expected.at("noisy");
        const Conditioning conditioning = Conditioning::of(expected.at("text"));
        const Tensor byFrame = expected.at("timesteps").unsqueeze(1).repeat({1, noisy.size(1)});
        byFrame.select(1, 0).zero_();
        const Tensor output = (*model.network)(noisy, byFrame, conditioning);
        const Tensor atZero = (*model.network)(noisy, at::zeros({noisy.size(0)}), conditioning);
        const Tensor atOwn = (*model.network)(noisy, expected.at("timesteps"), conditioning);
        VERIFY_WITHIN(relativeError(output.select(1, 0), atZero.select(1, 0)), oracleTolerance);
        VERIFY_WITHIN(relativeError(output.slice(1, 1), atOwn.slice(1, 1)), oracleTolerance);
        QVERIFY(relativeError(atZero, atOwn) > 0.01);
    }

    void maskedTokensAreNotAttendedTo_data() { transformersRunUnderAutocast_data(); }

    void maskedTokensAreNotAttendedTo() {
        QFETCH(std::string, family);
        const NamedTensors expected = fixtureTensors("video/" + family);
        const LoadedTransformer model(family + "/transformer");
        const auto predict = [&](const Conditioning& conditioning) {
            return (*model.network)(expected.at("noisy"), expected.at("timesteps"), conditioning);
        };
        const Tensor text = at::randn(expected.at("text").sizes(), makeGenerator(Seed()));
        Conditioning masked = Conditioning::of(text);
        masked.textMask = (at::arange(text.size(1)) < 2).repeat({1, text.size(0), 1});
        const Tensor ofTwoTokens = predict(Conditioning::of(text.slice(1, 0, 2)));
        VERIFY_WITHIN(relativeError(predict(masked), ofTwoTokens), oracleTolerance);
        QVERIFY(relativeError(predict(Conditioning::of(text)), ofTwoTokens) > 1e-3);
    }

    void theCriticIsTakenOnlyWhenAskedFor() {
        const auto head = [](const TensorFile& file) { return file.read("proj_out.weight"); };
        const Tensor critic = head(families().openTransformer(videoFixture("critic/transformer")));
        QVERIFY(
            head(families().openTransformer(videoFixture("original-sana/model.pt"), "critic")).equal(critic));
        QVERIFY(!head(families().openTransformer(videoFixture("original-sana/model.pt"))).equal(critic));
        const FamilyRegistry two({&sana::family(), &wan::family()});
        VERIFY_CONTAINS(complaint([&] { two.openTransformer(videoFixture("wan/vae")); }),
                        "holds neither a SANA-Video nor a Wan transformer");
    }

    void publishedSizesHaveTheKeysOfDiffusers_data() {
        QTest::addColumn<int64_t>("parameters");
        QTest::newRow("sana-2b") << int64_t{2'056'862'144};
        QTest::newRow("wan-1.3b") << int64_t{1'418'996'800};
        QTest::newRow("wan-14b") << int64_t{14'288'491'584};
    }

    void publishedSizesHaveTheKeysOfDiffusers() {
        const fs::path folder = videoFixture("published") / QTest::currentDataTag();
        ParameterSet declared;
        families().readModel(folder)->makeTransformer(Weights(declared));
        QVERIFY(declared.shapes() == shapesIn(folder));
        QTEST(declared.numel(), "parameters");
    }

    void thePublishedAutoencoderIsTheDefault() {
        const fs::path folder = videoFixture("published/vae");
        ParameterSet declared;
        const AutoencoderKLWan vae(Weights(declared), {});
        QVERIFY(declared.shapes() == shapesIn(folder));
        QCOMPARE(WanVaeConfig().latentsMean, WanVaeConfig::read(folder).latentsMean);
        QCOMPARE(WanVaeConfig().latentsStd, WanVaeConfig::read(folder).latentsStd);
    }

    void chunksEqualAMaskedWholeVideo_data() {
        QTest::addColumn<int>("window");
        for (const int window : {0, 1, 2}) QTest::addRow("window %d", window) << window;
    }

    void chunksEqualAMaskedWholeVideo() {
        QFETCH(int, window);
        const NamedTensors expected = fixtureTensors("video/chunks");
        const LoadedTransformer model("sana/transformer");
        const Conditioning conditioning{expected.at("text"), 5};
        SanaKvCache cache(window);
        Tensors flows;
        for (const Tensor& chunk : expected.at("latents").split_with_sizes({3, 1, 2, 2}, 1)) {
            const Tensor timesteps = expected.at("timesteps")[std::ssize(flows)];
            flows.push_back(model.sana()(chunk, timesteps, conditioning, cache));
            model.sana().updateCache(chunk, timesteps, conditioning, cache);
        }
        VERIFY_WITHIN(relativeError(at::cat(flows, 1), expected.at(QTest::currentDataTag())),
                      oracleTolerance);
    }

    void theCacheKeepsItsSizePastAnyTableOfPositions_data() { chunksEqualAMaskedWholeVideo_data(); }

    void theCacheKeepsItsSizePastAnyTableOfPositions() {
        QFETCH(int, window);
        const LoadedTransformer model("sana/transformer");
        const Tensor chunk = at::randn({1, 60, 2, 2, 4}, makeGenerator(Seed()));
        const Conditioning conditioning = Conditioning::of(at::ones({1, 2, 32}));
        SanaKvCache cache(window);
        int64_t early = 0;
        while (cache.frames() < 1200) {
            model.sana().updateCache(chunk, at::zeros({1}), conditioning, cache);
            if (cache.frames() == 180) early = cache.bytes();
        }
        QCOMPARE(cache.bytes(), early);
        if (window == 0)
            QCOMPARE(early, 2 * 4 * (2 * 20 * 20 + 2 * 20 + 40));  // blocks, bytes, S + z + a frame
        QVERIFY(model.sana()(chunk, at::zeros({1}), conditioning, cache).isfinite().all().item<bool>());
    }

    void theAutoencoderMatchesDiffusers_data() {
        QTest::addColumn<bool>("recomputes");
        QTest::newRow("wan/vae") << false;
        QTest::newRow("Wan2.1_VAE.pth") << true;
    }

    void theAutoencoderMatchesDiffusers() {
        QFETCH(bool, recomputes);
        const NamedTensors expected = fixtureTensors("video/vae");
        ParameterSet parameters;
        const AutoencoderKLWan vae(Weights(parameters), vaeConfig_);
        loadForGradients(parameters,
                         AutoencoderKLWan::openWeights(videoFixture(QTest::currentDataTag()), vaeConfig_));
        const ForwardContext context({.gradientCheckpointing = recomputes});
        const Autocast ignored(at::kCPU, at::kBFloat16);
        const DiagonalGaussianDistribution posterior = vae.encode(expected.at("pixels"));
        const Tensor decoded = vae.decode(posterior.mean + 0.1 * posterior.logvar);
        const Autocast off(at::kCPU, at::kFloat);
        VERIFY_WITHIN(relativeError(posterior.mean, expected.at("mean")), oracleTolerance);
        VERIFY_WITHIN(relativeError(posterior.logvar, expected.at("log_variance")), oracleTolerance);
        VERIFY_WITHIN(relativeError(decoded, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, decoded, expected), oracleTolerance);
    }

    void theAutoencoderGivesTheSameInChunks() {
        const at::NoGradGuard noGrad;
        const NamedTensors expected = fixtureTensors("video/vae");
        const auto vae = wan::vaeType().open(videoFixture("wan/vae"));
        vae->parameters().residency().load(at::kCPU, Seed());
        VERIFY_WITHIN(relativeError(vae->encode(expected.at("pixels")), expected.at("mean")),
                      oracleTolerance);

        const Tensor latents = vae->normalize(expected.at("mean") + 0.1 * expected.at("log_variance"));
        StreamingDecoder decoder(*vae, 0);
        const Tensor first = decoder.decode(latents.slice(1, 0, 2));
        QCOMPARE(first.size(1), 5);
        VERIFY_WITHIN(
            relativeError(at::cat({first, decoder.decode(latents.slice(1, 2))}, 1), expected.at("output")),
            oracleTolerance);
    }

    // With the demos' trained weights, since random ones see too far for any tile.
    void tilesLeaveNoSeamsAndStreamAlike() {
        const at::NoGradGuard noGrad;
        const auto vae = wan::vaeType().open(inSource("resources/models/small-wan/vae"));
        vae->parameters().residency().load(at::kCPU, Seed());
        const Tensor pixels = at::full({1, 5, 64, 112, 3}, -0.8);
        for (const int64_t left : {8, 48, 84})
            pixels.slice(2, 20, 40).slice(3, left, left + 20).select(4, 1).fill_(0.6);
        const Tensor latents = vae->normalize(vae->encode(pixels));
        const Tensor whole = StreamingDecoder(*vae, 0).decode(latents);
        const Tensor tiled = StreamingDecoder(*vae, 48).decode(latents, StreamingDecoder::Chunk::Last);
        QVERIFY(!tiled.equal(whole));
        VERIFY_WITHIN(relativeError(tiled, whole), 0.05);

        StreamingDecoder decoder(*vae, 48);
        const Tensor first = decoder.decode(latents.slice(1, 0, 1));
        VERIFY_WITHIN(relativeError(at::cat({first, decoder.decode(latents.slice(1, 1))}, 1), tiled), 1e-6);
    }
};

REGISTER_TEST(TestVideoModels)

}  // namespace tst_video_models_oracle

#include "tst_video_models_oracle.moc"
