#include "tests/support/emulated_gpu.h"
#include "tests/support/wan_variants.h"
#include "trainer/recipes/common/video/components.h"
#include "trainer/weights/forward_context.h"

namespace tst_wan_variants_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestWanVariants : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void transformersMatchDiffusers_data() {
        QTest::addColumn<std::string>("variant");
        QTest::addColumn<std::string>("place");
        const auto row = [](const std::string& variant, const std::string& place) {
            QTest::newRow((variant + " " + place).c_str()) << variant << place;
        };
        for (const std::string& variant : wanVariants()) row(variant, "diffusers/transformer");
        for (const char* variant : {"i2v", "flf2v", "ti2v"}) row(variant, "original");
        row("i2v-experts", "original/high_noise_model");
        row("flf2v", "comfyui/wan_flf2v.safetensors");
    }

    void transformersMatchDiffusers() {
        QFETCH(std::string, variant);
        QFETCH(std::string, place);
        const NamedTensors expected = fixtureTensors("video/variants/" + variant + "/pass");
        Conditioning conditioning = Conditioning::of(expected.at("text"));
        conditioning.image = expected;
        for (const bool recomputes : {false, true}) {
            const LoadedTransformer model(fs::path("variants") / variant / place);
            const ForwardContext context({.gradientCheckpointing = recomputes});
            const Tensor output =
                (*model.network)(expected.at("noisy"), expected.at("timesteps"), conditioning);
            VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
            VERIFY_WITHIN(worstGradientError(model.parameters, output, expected), oracleTolerance);
        }
    }

    void theCudaKernelsMatchDiffusers_data() {
        QTest::addColumn<std::string>("variant");
        QTest::addColumn<std::string>("place");
        for (const std::string variant : {"flf2v", "ti2v"})
            QTest::newRow(variant.c_str()) << variant << std::string("diffusers/transformer");
    }

    void theCudaKernelsMatchDiffusers() {
        const EmulatedGpu gpu;
        transformersMatchDiffusers();
        QVERIFY(gpu.launches.contains(ops::cuda::Kernel::rowNormBackwardWithSums));
    }

    void conditioningMatchesThePipelines_data() {
        QTest::addColumn<std::string>("variant");
        QTest::addColumn<size_t>("encoders");
        QTest::newRow("image-to-video") << std::string("i2v") << size_t{2};
        QTest::newRow("first and last frame") << std::string("flf2v") << size_t{2};
        QTest::newRow("experts") << std::string("i2v-experts") << size_t{1};
    }

    void conditioningMatchesThePipelines() {
        QFETCH(std::string, variant);
        const NamedTensors expected = fixtureTensors("video/variants/" + variant + "/conditioning");
        const Config config = onVariant(variant);
        Log log;
        const VideoComponents components(config, "model", log);
        const auto vae = components.openVae();
        const std::vector<ImageEncoder> encoders = components.openImageEncoders(*vae);
        QTEST(encoders.size(), "encoders");
        for (const ImageEncoder& encoder : encoders) {
            encoder.parameters->residency().load(at::kCPU, Seed());
            const Tensor pixels = expected.at("pixels").clone().requires_grad_();
            const Tensor output = encoder.encode(pixels);
            VERIFY_WITHIN(relativeError(output, expected.at(encoder.name)), oracleTolerance);
            (output * expected.at("direction." + encoder.name)).sum().backward();
            VERIFY_WITHIN(relativeError(pixels.grad(), expected.at("grad." + encoder.name)), oracleTolerance);
        }
    }

    void publishedSizesHaveTheirCounts_data() {
        QTest::addColumn<std::string>("variant");
        QTest::addColumn<std::string>("name");
        QTest::addColumn<int64_t>("count");
        const auto row = [](const std::string& variant, const std::string& name, int64_t count) {
            QTest::newRow(name.c_str()) << variant << name << count;
        };
        row("i2v", "Wan 2.1 I2V", 16'394'878'784);
        row("flf2v", "Wan 2.1 FLF2V", 16'395'536'704);
        row("t2v-experts", "Wan 2.2 T2V-A14B", 14'288'491'584);
        row("i2v-experts", "Wan 2.2 I2V-A14B", 14'288'901'184);
        row("ti2v", "Wan 2.2 TI2V-5B", 4'999'787'712);
    }

    void publishedSizesHaveTheirCounts() {
        QFETCH(std::string, variant);
        const fs::path folder = variantFixture(variant) / "published";
        const std::map<std::string, Shape> shapes = JsonFile(folder / "shapes.json").root();
        for (const char* layout : {"diffusers", "original"}) {
            const fs::path place = transformerIn(folder / layout);
            const auto model =
                withAnyExperts(families().readConfig(place), place, variant.ends_with("experts"));
            QTEST(model->name(), "name");
            ParameterSet parameters;
            model->makeTransformer(Weights(parameters));
            QVERIFY(parameters.shapes() == shapes);
            int64_t count = 0;
            for (const auto& [key, shape] : parameters.shapes()) count += c10::multiply_integers(shape);
            QTEST(count, "count");
        }
    }
};

REGISTER_TEST(TestWanVariants)

}  // namespace tst_wan_variants_oracle

#include "tst_wan_variants_oracle.moc"
