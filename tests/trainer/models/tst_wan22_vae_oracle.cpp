#include <ATen/core/grad_mode.h>

#include "tests/support/oracle.h"
#include "tests/support/runs.h"
#include "trainer/config/loader.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"
#include "trainer/models/wan/vae.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/weights/forward_context.h"

namespace tst_wan22_vae_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

fs::path part(const fs::path& name) {
    return fixture("wan-parts" / name);
}

}  // namespace

class TestWan22Vae : public QObject {
    Q_OBJECT

    NamedTensors expected_;

private Q_SLOTS:
    void initTestCase() { expected_ = fixtureTensors("wan-parts/vae"); }

    void matchesDiffusers_data() {
        QTest::addColumn<bool>("recomputes");
        QTest::newRow("vae") << false;
        QTest::newRow("Wan2.2_VAE.pth") << true;
    }

    void matchesDiffusers() {
        QFETCH(bool, recomputes);
        const fs::path place = part(QTest::currentDataTag());
        const WanVaeConfig config = AutoencoderKLWan::readConfig(place);
        ParameterSet parameters;
        const AutoencoderKLWan vae(Weights(parameters), config);
        loadForGradients(parameters, AutoencoderKLWan::openWeights(place, config));
        const ForwardContext context({.gradientCheckpointing = recomputes});
        const DiagonalGaussianDistribution posterior = vae.encode(expected_.at("pixels"));
        const Tensor decoded = vae.decode(posterior.mean + 0.1 * posterior.logvar);
        VERIFY_WITHIN(relativeError(posterior.mean, expected_.at("mean")), oracleTolerance);
        VERIFY_WITHIN(relativeError(posterior.logvar, expected_.at("log_variance")), oracleTolerance);
        VERIFY_WITHIN(relativeError(decoded, expected_.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, decoded, expected_), oracleTolerance);
    }

    void givesTheSameInChunks() {
        const at::NoGradGuard noGrad;
        const auto vae = wan::vaeType().open(part("wan2.2_vae.safetensors"));
        vae->parameters().residency().load(at::kCPU, Seed());
        QCOMPARE(vae->latentShape({121, 704, 1280}), (Shape{31, 44, 80, 48}));
        VERIFY_WITHIN(relativeError(vae->encode(expected_.at("pixels")), expected_.at("mean")),
                      oracleTolerance);

        const Tensor latents = vae->normalize(expected_.at("mean") + 0.1 * expected_.at("log_variance"));
        StreamingDecoder decoder(*vae, 0);
        const Tensor first = decoder.decode(latents.slice(1, 0, 2));
        VERIFY_WITHIN(
            relativeError(at::cat({first, decoder.decode(latents.slice(1, 2))}, 1), expected_.at("output")),
            oracleTolerance);
    }

    void eachTileIsDecodedInItsPlace() {
        const at::NoGradGuard noGrad;
        const auto vae = wan::vaeType().open(part("vae"));
        vae->parameters().residency().load(at::kCPU, Seed());
        const Tensor latents = at::randn({1, 2, 1, 7, 48}, makeGenerator(Seed()));
        StreamingDecoder decoder(*vae, 64);  // two tiles of 4 latents, which share pixels 48 to 63
        const Tensor first = decoder.decode(latents.slice(1, 0, 1));
        const Tensor tiled = at::cat({first, decoder.decode(latents.slice(1, 1))}, 1);
        const Tensor left = StreamingDecoder(*vae, 0).decode(latents.slice(3, 0, 4));
        const Tensor right = StreamingDecoder(*vae, 0).decode(latents.slice(3, 3));
        VERIFY_WITHIN(relativeError(tiled.slice(3, 0, 48), left.slice(3, 0, 48)), 1e-5);
        VERIFY_WITHIN(relativeError(tiled.slice(3, 64), right.slice(3, 16)), 1e-5);
    }

    void aFileWithNoConfigHasThePublishedStatistics() {
        const Tensor ones = wan::vaeType().open(part("Wan2.2_VAE.pth"))->denormalize(at::ones({48}));
        QCOMPARE(ones[0].item<float>(), -0.2289F + 0.4765F);
        QCOMPARE(ones[47].item<float>(), -0.0667F + 0.7744F);
    }

    void thePublishedSizeHasTheKeysOfDiffusers() {
        const std::map<std::string, Shape> shapes = JsonFile(part("published/vae/shapes.json")).root();
        for (const WanVaeConfig& config :
             {WanVaeConfig::wan22(), WanVaeConfig::read(part("published/vae"))}) {
            ParameterSet declared;
            const AutoencoderKLWan vae(Weights(declared), config);
            QVERIFY(declared.shapes() == shapes);
            QCOMPARE(declared.numel(), 704'688'668);
        }
        QCOMPARE(
            WanVaeConfig::readLatentFormat(JsonFile(part("published/vae/config.json"))).spatialCompression,
            16);
    }

    void refusesAConfigThatCannotRun_data() {
        QTest::addColumn<QString>("value");
        QTest::newRow("in_channels") << "3";
        QTest::newRow("patch_size") << "64";
        QTest::newRow("decoder_base_dim") << "7";
        QTest::newRow("dim_mult") << "[1, 3, 4, 4]";
    }

    void refusesAConfigThatCannotRun() {
        QFETCH(QString, value);
        nlohmann::json json = JsonFile(part("vae/config.json")).root();
        json[QTest::currentDataTag()] = parseJson(value.toStdString());
        VERIFY_CONTAINS(complaint([&] { WanVaeConfig::from(JsonFile("config.json", json)); }),
                        QTest::currentDataTag());
    }

    void distillationRefusesItForAModelOfOtherLatents() {
        const Config config = loadConfig(recipeCatalog(), inSource("configs/demo/distill.yaml"),
                                         {"model.vae=" + part("Wan2.2_VAE.pth").string()});
        Log log;
        const std::string refusal = complaint([&] { makeRecipe(config, log); });
        VERIFY_CONTAINS(refusal, "Wan2.2_VAE.pth");
        VERIFY_CONTAINS(refusal, "48");
    }
};

REGISTER_TEST(TestWan22Vae)

}  // namespace tst_wan22_vae_oracle

#include "tst_wan22_vae_oracle.moc"
