#include "tests/support/oracle.h"
#include "trainer/optim/optimizer_options.h"

namespace tst_adaptive_optimizers_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Descent {
    TextList settings;
    double lr = 1;
    double weightDecay = 0;
    double filterRatio = 1;
};

std::string warningsOf(const TextList& settings) {
    std::string all;
    Log log([&](Log::Level, const std::string& message) { all += message + "\n"; });
    checkOptimizerSettings(quickDemo(settings), "optimizer", /*isSharded=*/false, log);
    return all;
}

}  // namespace

class TestAdaptiveOptimizersOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void movesWeightsAsItsReferenceDoes_data() {
        QTest::addColumn<Descent>("descent");
        const TextList prodigy{"optimizer.kind=prodigy", "optimizer.beta2=0.999", "optimizer.d0=1e-4"};
        QTest::newRow("prodigy") << Descent{prodigy};
        QTest::newRow("prodigy-tuned")
            << Descent{.settings = {"optimizer.kind=prodigy", "optimizer.beta1=0.8", "optimizer.beta2=0.99",
                                    "optimizer.d0=1e-3", "optimizer.d_coef=2",
                                    "optimizer.safeguard_warmup=true", "optimizer.bias_correction=true"},
                       .weightDecay = 0.1};
        QTest::newRow("prodigy-groups") << Descent{.settings = prodigy, .filterRatio = 4};
        QTest::newRow("adafactor") << Descent{{"optimizer.kind=adafactor"}, 1e-2, 0.1};
    }

    // With a warm-up, clipping, a scaled loss, and a tensor that has no gradient at some steps.
    void movesWeightsAsItsReferenceDoes() {
        QFETCH(Descent, descent);
        const NamedTensors theirs = fixtureTensors("adaptive-optimizers");
        const std::string prefix = QTest::currentDataTag() + std::string(".");
        const OptimizerOptions options = OptimizerOptions::from(quickDemo(descent.settings));
        std::vector<Optimizer::Member> members;
        int64_t stateBytes = 0;
        for (const std::string name : {"matrix", "twin", "filter", "vector"}) {
            members.push_back(
                {name, theirs.at("start." + name).clone(), {name == "filter" ? descent.filterRatio : 1}});
            stateBytes += options.stateBytes(members.back().shape);
        }
        const std::unique_ptr<Optimizer> optimizer = makeOptimizer(members, options);

        constexpr double lossScale = 1024;
        Tensors estimates;
        for (int64_t step = 0; step < theirs.at(prefix + "d").numel(); ++step) {
            for (const auto& member : members) {
                if (member.name == "twin" && step % 3 == 1) continue;
                member.parameter.mutable_grad() =
                    lossScale * (member.parameter.detach() - theirs.at("targets." + member.name)[step]);
            }
            optimizer->clipGradNorm(5, lossScale);
            if (const NamedTensors rates = optimizer->adaptedRates(1); !rates.empty())
                estimates.push_back(rates.at("lr"));
            optimizer->step(descent.lr * std::min(static_cast<double>(step + 1) / 8, 1.0),
                            descent.weightDecay);
        }

        for (const auto& member : members) {
            const Tensor& start = theirs.at("start." + member.name);
            VERIFY_WITHIN(relativeError(member.parameter - start, theirs.at(prefix + member.name) - start),
                          oracleTolerance);
        }
        if (options.kind == OptimizerOptions::Kind::Prodigy && !options.prodigy.biasCorrection) {
            VERIFY_WITHIN(relativeError(at::stack(estimates), theirs.at(prefix + "d")), oracleTolerance);
            QVERIFY(estimates.back().item<double>() > 100 * options.prodigy.d0);
        }
        for (const auto& [name, tensor] : optimizer->state())
            stateBytes -= tensor.dim() > 0 ? static_cast<int64_t>(tensor.nbytes()) : 0;
        QCOMPARE(stateBytes, 0);
    }

    void prodigyWaitsForAGradientThatIsNotZero() {
        const Tensor weights = at::ones({3});
        Prodigy optimizer({{.name = "w", .parameter = weights, .network = "net"}}, {});
        weights.mutable_grad() = at::zeros({3});
        optimizer.step(1, 1);
        QVERIFY(weights.equal(at::ones({3})));
        QCOMPARE(optimizer.state().at("net.d").item<float>(), 1e-6F);
        QCOMPARE(optimizer.state().at("net.k").item<float>(), 0.0F);
    }

    void prodigyKeepsTheWeightCopiesCurrent() {
        ParameterSet parameters;
        parameters.declare("w", {.shape = {4, 4}, .init = Init::ones()});
        parameters.residency().load(at::kCPU, Seed());
        const Tensor& weights = parameters.tensor("w");
        Prodigy optimizer({{"w", weights}}, {.d0 = 0.1});
        WeightCopies copies;
        copies.admit(parameters, /*onlySmall=*/false);
        const Tensor copy = copies.get(weights, at::kBFloat16, at::MemoryFormat::Contiguous);
        weights.mutable_grad() = at::ones({4, 4});
        optimizer.step(1, 0, copies);
        QVERIFY(copy.max().item<float>() < 0.9 && copy.equal(weights.to(at::kBFloat16)));
    }

    void prodigyRefusesAdamWsRate() {
        VERIFY_CONTAINS(complaint([] { warningsOf({"optimizer.kind=prodigy", "optimizer.lr=1e-4"}); }),
                        "set it to 1");
        QCOMPARE(warningsOf({"optimizer.kind=prodigy", "optimizer.lr=1", "optimizer.d_coef=2"}), "");
    }

    void aSettingWithNoEffectIsNamed() {
        VERIFY_CONTAINS(warningsOf({"optimizer.d_coef=2"}), "optimizer.d_coef has no effect on adamw");
        VERIFY_CONTAINS(warningsOf({"optimizer.kind=adafactor", "optimizer.beta1=0.5"}),
                        "optimizer.beta1 has no effect on adafactor");
        VERIFY_CONTAINS(warningsOf({"optimizer.lora_plus=4"}), "optimizer.lora_plus has no effect");
    }
};

REGISTER_TEST(TestAdaptiveOptimizersOracle)

}  // namespace tst_adaptive_optimizers_oracle

#include "tst_adaptive_optimizers_oracle.moc"
