#include "tests/support/oracle.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"

namespace tst_unet_motion_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Shapes = std::map<std::string, Shape>;

Shapes storedShapes(const std::string& name) {
    return JsonFile(fixture("motion/published") / name).root().get<Shapes>();
}

int64_t learntElements(const ParameterSet& parameters, const NameFilter& chosen) {
    int64_t count = 0;
    for (const auto& [name, shape] : parameters.shapes())
        count += chosen(name) && parameters.isTrainable(name) ? c10::multiply_integers(shape) : 0;
    return count;
}

Tensor run(const UNetMotionModel& unet, const NamedTensors& inputs) {
    return unet(inputs.at("latents"), inputs.at("timesteps"), {.text = inputs.at("text")});
}

}  // namespace

class TestInflatedUnetOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void withoutMotionItIsStableDiffusion_data() {
        QTest::addColumn<std::string>("name");
        QTest::newRow("projections that are convolutions") << std::string("motion/sd1");
        QTest::newRow("linear projections, and heads for each level") << std::string("motion/sd2");
    }

    void withoutMotionItIsStableDiffusion() {
        QFETCH(std::string, name);
        const NamedTensors expected = fixtureTensors(name);
        ParameterSet parameters;
        const UNetMotionModel unet(Weights(parameters), UNetMotionConfig::read(fixture(name) / "unet"));
        loadForGradients(parameters, openWeights(fixture(name) / "unet"));
        const Tensor output = run(unet, expected);
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
    }

    void newModulesAndChannelsStartByChangingNothing() {
        UNetMotionConfig sizes = UNetMotionConfig::read(fixture("motion/sd1/unet"));
        sizes.motion.emplace();
        sizes.useMotionMidBlock = true;
        sizes.extraChannels = 5;
        ParameterSet parameters;
        const UNetMotionModel unet(Weights(parameters), sizes);
        parameters.loader().bindPartial(openWeights(fixture("motion/sd1/unet")), UNetMotionModel::isBaseKey);
        parameters.residency().load(at::kCPU, Seed());

        NamedTensors expected = fixtureTensors("motion/sd1");
        expected["latents"] = at::cat({expected["latents"], at::ones({2, 3, 7, 10, 5})}, -1);
        VERIFY_WITHIN(relativeError(run(unet, expected), expected.at("output")), oracleTolerance);
    }

    void positionTables() {
        const NamedTensors expected = fixtureTensors("motion/stretched");
        VERIFY_WITHIN(relativeError(sinusoidalPositions(24, 24), expected.at("stored")), oracleTolerance);
        VERIFY_WITHIN(relativeError(resizePositions(expected.at("stored"), 40), expected.at("stretched")),
                      oracleTolerance);
        VERIFY_WITHIN(relativeError(resizePositions(expected.at("stored"), 8), sinusoidalPositions(8, 24)),
                      oracleTolerance);
    }

    void publishedSizes_data() {
        QTest::addColumn<QString>("base");
        QTest::addColumn<QString>("variant");
        QTest::addColumn<int64_t>("imageCount");
        QTest::addColumn<int64_t>("motionCount");
        QTest::newRow("v1") << "sd15" << "v1" << int64_t{859'520'964} << int64_t{417'137'600};
        QTest::newRow("v2") << "sd15" << "v2" << int64_t{859'520'964} << int64_t{453'209'280};
        QTest::newRow("v3") << "sd15" << "v3" << int64_t{859'520'964} << int64_t{417'137'600};
        QTest::newRow("v2 on 2.1") << "sd21" << "v2" << int64_t{865'910'724} << int64_t{453'209'280};
    }

    void publishedSizes() {
        QFETCH(QString, base);
        QFETCH(QString, variant);
        UNetMotionConfig sizes = UNetMotionConfig::read(fixture("motion/published") / base.toStdString());
        sizes.motion = {.positions = variant == "v1" ? 24 : 32};
        sizes.useMotionMidBlock = variant == "v2";
        ParameterSet parameters;
        const UNetMotionModel unet(Weights(parameters), sizes);

        Shapes expected = storedShapes(base.toStdString() + "/shapes.json");
        expected.merge(storedShapes(variant.toStdString() + ".json"));
        QVERIFY(parameters.shapes() == expected);
        QTEST(learntElements(parameters, UNetMotionModel::isBaseKey), "imageCount");
        QTEST(learntElements(parameters, UNetMotionModel::isMotionKey), "motionCount");
    }

    void thePublishedSizeComputesTheSame() {
        const fs::path folder = fixture("full-size/motion");
        if (!fs::exists(folder)) QSKIP("takes gigabytes of disk; make_fixtures.py --full-size prepares it");
        UNetMotionConfig sizes = UNetMotionConfig::read(folder / "unet");
        sizes.motion.emplace();
        sizes.useMotionMidBlock = true;
        ParameterSet parameters;
        const UNetMotionModel unet(Weights(parameters), sizes);
        parameters.loader().bindPartial(openWeights(folder / "unet"), UNetMotionModel::isBaseKey);
        bindMotion(parameters, openMotionWeights(folder / "v2.ckpt"));
        parameters.residency().load(at::kCPU, Seed());
        const NamedTensors expected = fixtureTensors("full-size/motion/expected");
        VERIFY_WITHIN(relativeError(run(unet, expected), expected.at("output")), oracleTolerance);
    }

    void refusesOtherArchitectures() {
        const nlohmann::json changes{{"addition_embed_type", "text_time"},
                                     {"transformer_layers_per_block", {1, 2, 10}},
                                     {"only_cross_attention", true},
                                     {"attention_head_dim", 5}};
        for (const auto& change : changes.items()) {
            nlohmann::json config = JsonFile(fixture("motion/sd1/unet/config.json")).root();
            config[change.key()] = change.value();
            const Scratch folder;
            folder.write("config.json", config.dump());
            VERIFY_CONTAINS(complaint([&] { UNetMotionConfig::read(folder.path()); }), change.key());
        }
    }
};

REGISTER_TEST(TestInflatedUnetOracle)

}  // namespace tst_unet_motion_oracle

#include "tst_unet_motion_oracle.moc"
