#include "tests/support/oracle.h"
#include "trainer/models/vision/sam_encoder.h"
#include "trainer/models/vision/temporal_projection.h"

namespace tst_anchor_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestAnchorLayers : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void samMatchesTransformers_data() {
        QTest::addColumn<QString>("place");
        QTest::addColumn<bool>("hasConfig");
        QTest::newRow("the original file") << "sam.pth" << false;
        QTest::newRow("a transformers folder") << "sam" << false;
        QTest::newRow("sized by its config") << "sam" << true;
    }

    void samMatchesTransformers() {
        QFETCH(const QString, place);
        QFETCH(const bool, hasConfig);
        const fs::path path = fixture("outpaint") / place.toStdString();
        const TensorFile file = SamImageEncoder::openWeights(path);
        ParameterSet parameters;
        const SamImageEncoder sam(Weights(parameters),
                                  hasConfig ? SamConfig::read(path) : SamConfig::of(file));
        loadForGradients(parameters, file);
        const NamedTensors expected = fixtureTensors("outpaint/sam-case");
        const Tensor output = sam(expected.at("pictures"), expected.at("inside"));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
    }

    void anotherNetworkIsNoSam() {
        VERIFY_CONTAINS(
            complaint([] {
                SamConfig::of(SamImageEncoder::openWeights(fixture("outpaint/resampler.safetensors")));
            }),
            "resampler.safetensors holds no Segment Anything encoder");
    }

    void temporalProjectionMatches_data() {
        QTest::addColumn<int>("frames");
        QTest::newRow("whole groups") << 32;
        QTest::newRow("frames left over") << 26;
        QTest::newRow("less than a group") << 3;
    }

    void temporalProjectionMatches() {
        QFETCH(const int, frames);
        ParameterSet parameters;
        const TemporalProjection projection(Weights(parameters), 6, 4);
        loadForGradients(parameters, TensorFile(fixture("outpaint/projection.safetensors")));
        const NamedTensors expected = fixtureTensors(fmt::format("outpaint/projection-{}", frames));
        const Tensor output = projection(expected.at("features"));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
    }

    void resamplerMatchesDiffusers() {
        ParameterSet parameters;
        const Resampler resampler(Weights(parameters),
                                  {.featureWidth = 24, .width = 20, .tokens = 5, .layers = 2, .headSize = 4});
        loadForGradients(parameters, TensorFile(fixture("outpaint/resampler.safetensors")));
        const NamedTensors expected = fixtureTensors("outpaint/resampler-case");
        const Tensor output = resampler(expected.at("features"));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
    }

    void publishedSamMatchesTransformers() {
        const fs::path folder = fixture("full-size/sam");
        if (!fs::exists(folder))
            QSKIP("needs the published weights: run tests/oracle/anchor.py on the fixtures' folder");
        const TensorFile file = SamImageEncoder::openWeights(folder);
        ParameterSet parameters;
        const SamImageEncoder sam(Weights(parameters), SamConfig::of(file));
        parameters.loader().bind(file);
        parameters.residency().load(at::kCPU, Seed());
        const NamedTensors expected = fixtureTensors("full-size/sam-case");
        VERIFY_WITHIN(
            relativeError(sam(expected.at("pictures"), expected.at("inside")), expected.at("output")),
            oracleTolerance);
    }
};

REGISTER_TEST(TestAnchorLayers)

}  // namespace tst_anchor_oracle

#include "tst_anchor_oracle.moc"
