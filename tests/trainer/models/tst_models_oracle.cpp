#include "tests/support/emulated_gpu.h"
#include "tests/support/oracle.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/text/clip_text.h"
#include "trainer/models/unet/unet_3d_condition.h"
#include "trainer/models/vae/autoencoder_kl.h"

namespace tst_models_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestModelsOracle : public QObject {
    Q_OBJECT

    template <typename Model, typename Sizes>
    static void comparePublishedShapes(const std::string& part, int64_t count) {
        const fs::path folder = fixture("published") / part;
        ParameterSet parameters;
        const Model model(Weights(parameters), Sizes::read(folder));
        QVERIFY((parameters.shapes() ==
                 JsonFile(folder / "shapes.json").root().get<std::map<std::string, Shape>>()));
        QCOMPARE(parameters.numel(), count);
    }

private Q_SLOTS:
    void unet_data() {
        QTest::addColumn<QString>("name");
        QTest::newRow("sides that halve evenly") << "unet";
        QTest::newRow("odd sides") << "unet-odd";
    }

    void unet() {
        QFETCH(QString, name);
        const NamedTensors expected = fixtureTensors(name.toStdString());
        ParameterSet parameters;
        const UNet3DConditionModel model(Weights(parameters), UNet3DConfig::read(fixture("tiny/unet")));
        loadForGradients(parameters, openWeights(fixture("tiny/unet")));
        const Tensor output = model(expected.at("latents"), expected.at("timesteps"), expected.at("text"));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
    }

    void unetWithTheCudaKernels_data() { unet_data(); }

    void unetWithTheCudaKernels() {
        const EmulatedGpu gpu;
        unet();
        QVERIFY(gpu.launches.contains(ops::cuda::Kernel::groupNormBackward));
    }

    void autoencoder() {
        const NamedTensors expected = fixtureTensors("vae");
        ParameterSet parameters;
        const AutoencoderKL model(Weights(parameters), AutoencoderConfig::read(fixture("tiny/vae")));
        loadForGradients(parameters, AutoencoderKL::openWeights(fixture("tiny/vae")));
        const DiagonalGaussianDistribution posterior = model.encode(expected.at("pixels"));
        const Tensor output = model.decode(posterior.sample(expected.at("noise")));
        VERIFY_WITHIN(relativeError(posterior.mean, expected.at("mean")), oracleTolerance);
        VERIFY_WITHIN(relativeError(posterior.logvar, expected.at("log_variance")), oracleTolerance);
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
    }

    void textEncoder_data() {
        QTest::addColumn<QString>("folder");
        QTest::addColumn<QString>("name");
        QTest::newRow("exact GELU") << "tiny/text_encoder" << "text";
        QTest::newRow("quick GELU") << "quick-gelu" << "text-quick-gelu";
    }

    void textEncoder() {
        QFETCH(QString, folder);
        QFETCH(QString, name);
        const NamedTensors expected = fixtureTensors(name.toStdString());
        ParameterSet parameters;
        const ClipTextModel model(Weights(parameters), ClipTextConfig::read(fixture(folder.toStdString())));
        loadForGradients(parameters, ClipTextModel::openWeights(fixture(folder.toStdString())));
        const Tensor output = model(expected.at("ids"));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
    }

    void publishedSizesHaveTheReferenceKeysAndShapes() {
        comparePublishedShapes<UNet3DConditionModel, UNet3DConfig>("unet", 1'411'233'860);
        comparePublishedShapes<AutoencoderKL, AutoencoderConfig>("vae", 83'653'863);
        comparePublishedShapes<ClipTextModel, ClipTextConfig>("text_encoder", 340'387'840);
    }

    void publishedSizesComputeTheSame() {
        const fs::path folder = fixture("full-size");
        if (!fs::exists(folder / "unet"))
            QSKIP("takes gigabytes of disk; make_fixtures.py --full-size prepares it");
        const NamedTensors expected = fixtureTensors("full-size/expected");
        std::array<ParameterSet, 3> parameters;
        const UNet3DConditionModel unet(Weights(parameters[0]), UNet3DConfig::read(folder / "unet"));
        const AutoencoderKL vae(Weights(parameters[1]), AutoencoderConfig::read(folder / "vae"));
        const ClipTextModel text(Weights(parameters[2]), ClipTextConfig::read(folder / "text_encoder"));
        parameters[0].loader().bind(openWeights(folder / "unet"));
        parameters[1].loader().bind(AutoencoderKL::openWeights(folder / "vae"));
        parameters[2].loader().bind(ClipTextModel::openWeights(folder / "text_encoder"));
        for (ParameterSet& set : parameters) set.residency().load(at::kCPU, Seed());

        const Tensor output = unet(expected.at("latents"), expected.at("timesteps"), expected.at("text"));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(relativeError(text(expected.at("ids")), expected.at("text")), oracleTolerance);
        VERIFY_WITHIN(relativeError(vae.encode(expected.at("pixels")).mean, expected.at("mean")),
                      oracleTolerance);
        VERIFY_WITHIN(relativeError(vae.decode(expected.at("mean")), expected.at("decoded")),
                      oracleTolerance);
    }
};

REGISTER_TEST(TestModelsOracle)

}  // namespace tst_models_oracle

#include "tst_models_oracle.moc"
