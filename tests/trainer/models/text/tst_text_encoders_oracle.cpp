#include "tests/support/oracle.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/text/gemma2.h"
#include "trainer/models/text/umt5.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/weights/forward_context.h"

namespace tst_text_encoders_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestTextEncodersOracle : public QObject {
    Q_OBJECT

    template <typename Model, typename Sizes>
    static void compare(const std::string& pipeline, const std::string& name) {
        const fs::path folder = fixture("prompts") / pipeline / "text_encoder";
        const NamedTensors expected = fixtureTensors("prompts/" + name);
        ParameterSet parameters;
        const Model model(Weights(parameters), Sizes::read(JsonFile(folder / "config.json")));
        for (const bool recomputes : {false, true}) {
            const ForwardContext context({.gradientCheckpointing = recomputes});
            loadForGradients(parameters, Model::recognize(openWeights(folder)).value());
            const Tensor output = model(expected.at("ids"));
            VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
            VERIFY_WITHIN(worstGradientError(parameters, output, expected), oracleTolerance);
        }
        QCOMPARE(parameters.layout.blocks().size(), 3U);

        const auto errorIn = [&](at::ScalarType precision) {
            const Autocast autocast(at::kCPU, precision);
            return relativeError(model(expected.at("ids")), expected.at("output"));
        };
        VERIFY_WITHIN(errorIn(at::kHalf), oracleTolerance);  // which is not used
        VERIFY_WITHIN(errorIn(at::kBFloat16), 0.05);
    }

    template <typename Model, typename Sizes>
    static void comparePublishedShapes(const std::string& name, int64_t count) {
        const fs::path folder = fixture("prompts/published") / name;
        ParameterSet parameters;
        const Model model(Weights(parameters), Sizes::read(JsonFile(folder / "config.json")));
        QVERIFY((parameters.shapes() ==
                 JsonFile(folder / "shapes.json").root().get<std::map<std::string, Shape>>()));
        QCOMPARE(parameters.numel(), count);
    }

private Q_SLOTS:
    void gemma() { compare<Gemma2Model, Gemma2Config>("sana", "gemma"); }
    void umt5() { compare<Umt5EncoderModel, Umt5Config>("wan", "umt5"); }

    void publishedSizesHaveTheReferenceKeysAndShapes() {
        comparePublishedShapes<Gemma2Model, Gemma2Config>("gemma", 2'614'341'888);
        comparePublishedShapes<Umt5EncoderModel, Umt5Config>("umt5", 5'680'910'336);
    }

    void gemmasConfigIsReadInBothForms() {
        const auto read = [](const nlohmann::json& content) {
            return Gemma2Config::read(JsonFile("config.json", content));
        };
        QCOMPARE(read({{"rope_theta", 500}}).ropeTheta, 500.0);
        QCOMPARE(read({{"rope_parameters", {{"rope_theta", 600}}}}).ropeTheta, 600.0);
        QCOMPARE(read({{"attn_logit_softcapping", nullptr}}).attnLogitSoftcapping, 0.0);
        VERIFY_CONTAINS(complaint([&] { read({{"num_key_value_heads", 3}}); }), "must divide");
        VERIFY_CONTAINS(complaint([&] { read({{"rope_parameters", {{"rope_type", "yarn"}}}}); }), "yarn");
    }

    void scalesMustBeSingleAndBelongToAWeight() {
        const Scratch scratch;
        const auto scaled = [&](NamedTensors tensors) {
            tensors["net.a.weight"] = at::ones({2, 2}).to(at::kFloat8_e4m3fn);
            writeWeights(scratch / "w.safetensors", tensors);
            TensorFile file(scratch / "w.safetensors");
            applyStoredScales(file);
            return file.readAll();
        };
        const Tensor three = at::full({1}, 3.0);
        const NamedTensors read =
            scaled({{"net.a.scale_weight", three}, {"net.a.scale_input", three}, {"net.scaled_fp8", three}});
        QCOMPARE(read.size(), 1U);
        QVERIFY(read.at("net.a.weight").equal(at::full({2, 2}, 3.0)));
        for (const Tensor& scale : {at::ones({2}), three / 0})
            VERIFY_CONTAINS(complaint([&] { scaled({{"net.a.weight_scale", scale}}); }),
                            "net.a.weight_scale");
        VERIFY_CONTAINS(complaint([&] { scaled({{"net.b.weight_scale", three}}); }),
                        "no tensor net.b.weight");
    }
};

REGISTER_TEST(TestTextEncodersOracle)

}  // namespace tst_text_encoders_oracle

#include "tst_text_encoders_oracle.moc"
