#include "tests/support/emulated_gpu.h"
#include "tests/support/oracle.h"
#include "trainer/base/text/strings.h"
#include "trainer/models/unet/unet_3d_condition.h"
#include "trainer/ops/cuda/nvrtc_runner.h"
#include "trainer/optim/adamw_8bit.h"

namespace tst_adamw_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr AdamWOptions eightBit{.beta2 = 0.99, .eightBit = true};
constexpr double rate = 1e-2;
constexpr double decay = 0.1;

struct Trial {
    Trial(const std::string& name, int64_t steps)
        : weights(fixtures.at(name + ".start").clone()), optimizer({{"w", weights}}, eightBit) {
        for (int64_t step = 0; step < steps; ++step) {
            weights.mutable_grad() = fixtures.at(name + ".gradients")[step].clone();
            optimizer.step(rate, decay);
        }
    }

    NamedTensors fixtures = fixtureTensors("adamw8bit");
    Tensor weights;
    AdamW optimizer;
};

TrainableParams trainable(const TextList& overrides) {
    ParameterSet parameters;
    const UNet3DConditionModel unet{Weights(parameters), UNet3DConfig()};
    return groupParameters(quickDemo(overrides), {{"unet", &parameters}}).at("unet");
}

}  // namespace

class TestAdamWOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void storesWhatBitsandbytesStores() {
        const Trial trial("large", 12);
        const auto ours = [&](const std::string& name) { return trial.optimizer.state().at("w." + name); };
        const auto theirs = [&](const std::string& name) { return trial.fixtures.at("large." + name); };
        for (const std::string number : {"1", "2"}) {
            const auto& values = adamw8bit::codebook(number == "1").values;
            QVERIFY(at::tensor(at::ArrayRef(values)).allclose(theirs("qmap" + number), 1e-6, 0));
            VERIFY_WITHIN(relativeError(ours("absmax" + number), theirs("absmax" + number)), oracleTolerance);
            const Tensor differing = ours("state" + number) != theirs("state" + number);
            VERIFY_WITHIN(differing.to(at::kFloat).mean().item<double>(), 1e-3);  // ties may go either way
        }
    }

    void movesWeightsAsBitsandbytesDoes() {
        for (const std::string name : {"large", "small"}) {
            const Trial trial(name, 12);
            const Tensor& start = trial.fixtures.at(name + ".start");
            VERIFY_WITHIN(relativeError(trial.weights - start, trial.fixtures.at(name + ".final") - start),
                          oracleTolerance);
            size_t bytes = 0;
            for (const auto& [key, tensor] : trial.optimizer.state())
                bytes += key == "w.step" ? 0 : tensor.nbytes();
            QCOMPARE(static_cast<int64_t>(bytes), eightBit.stateBytes(trial.weights.numel()));
        }
    }

    void theCudaKernelsSourceGivesTheCpusBits() {
        const Trial expected("large", 3);
        const NamedTensors expectedState = expected.optimizer.state();
        EmulatedGpu gpu;
        const Trial actual("large", 3);
        QCOMPARE(gpu.launches[ops::cuda::Kernel::updateAdamW8bit], 3);
        QVERIFY(actual.weights.equal(expected.weights));
        for (const auto& [name, tensor] : actual.optimizer.state())
            QVERIFY2(tensor.equal(expectedState.at(name)), name.c_str());
    }

    void theCudaKernelsCompile() {
#ifndef REELSMITH_CUDA
        QSKIP("this LibTorch has no CUDA");
#endif
        for (const int capability : {75, 90}) {
            const std::string code = ops::cuda::compileKernels(capability);
            QVERIFY(code.starts_with("\177ELF"));
#define REELSMITH_KERNEL(name, Arguments) QVERIFY(code.find(".text." #name) != std::string::npos);
#include "trainer/ops/cuda/kernels/kernels.def"
#undef REELSMITH_KERNEL
        }
    }

    // An installed toolkit would otherwise hide that they cannot be found.
    void nvrtcHasItsOwnBuiltins() {
#ifndef REELSMITH_CUDA
        QSKIP("this LibTorch has no CUDA");
#endif
        const fs::path wheels = fs::canonical(REELSMITH_LIBTORCH).parent_path() / "nvidia";
        if (!fs::exists(wheels)) QSKIP("this LibTorch is not from a wheel");
        const TextList mapped = split(readText("/proc/self/maps"), '\n');
        QVERIFY(std::ranges::any_of(mapped, [&](const std::string& line) {
            return line.find(wheels.string()) != std::string::npos &&
                   line.find("nvrtc-builtins") != std::string::npos;
        }));
    }

    void eachGroupHasItsOwnRateAndDecay() {
        for (const bool quantised : {false, true}) {
            std::vector<AdamW::Member> members;
            for (const ParamGroupOptions groupOptions : {ParamGroupOptions{1, true}, {0.5, true}, {1, false}})
                members.push_back({std::to_string(members.size()), at::ones({4096}), groupOptions});
            AdamW optimizer(members, {.eightBit = quantised});
            for (const auto& member : members) member.parameter.mutable_grad() = at::ones({4096});
            optimizer.step(0.1, 0.5);  // a first update moves by the rate itself
            const std::array expected{0.85, 0.925, 0.9};
            for (size_t i = 0; i < members.size(); ++i)
                QVERIFY(std::abs(members[i].parameter[0].item<double>() - expected.at(i)) < 1e-6);
        }
    }

    void patternsSetRatesAndDecay() {
        const TrainableParams all = trainable({"optimizer.lr_ratios=[unet.mid*attn2 = 4, attn2=0.5]",
                                               "optimizer.no_decay=[time_emb]", "optimizer.decay_1d=false"});
        QCOMPARE(all.at("mid_block.attentions.0.transformer_blocks.0.attn2.to_q.weight"),
                 (ParamGroupOptions{4, true}));
        QCOMPARE(all.at("transformer_in.transformer_blocks.0.attn2.to_out.0.bias"),
                 (ParamGroupOptions{0.5, false}));
        QCOMPARE(all.at("time_embedding.linear_1.weight"), (ParamGroupOptions{1, false}));
        QCOMPARE(trainable({}).at("conv_in.bias"), (ParamGroupOptions{1, true}));
    }

    void layerDecayCountsBackFromTheOutput() {
        const TrainableParams all = trainable({"optimizer.layer_decay=0.5"});
        for (const auto& [name, layers] :
             std::map<std::string, int>{{"conv_out.bias", 0},
                                        {"conv_norm_out.bias", 0},
                                        {"up_blocks.3.resnets.0.conv1.bias", 1},
                                        {"mid_block.resnets.1.conv1.bias", 5},
                                        {"down_blocks.0.resnets.0.conv1.bias", 9},
                                        {"conv_in.bias", 10}})
            QCOMPARE(all.at(name).lrRatio, std::pow(0.5, layers));
    }

    void slipsInPatternsAreRefused() {
        for (const auto& [setting, message] :
             std::map<std::string, std::string>{{"optimizer.train_only=vae.", "matches no tensor"},
                                                {"optimizer.freeze=unet", "leaves nothing to train"},
                                                {"optimizer.lr_ratios=attn1", "expected PATTERN = RATIO"},
                                                {"optimizer.lr_ratios=attn1 = fast", "expected a number"},
                                                {"optimizer.lr_ratios=attn1=0", "optimizer.freeze instead"}})
            VERIFY_CONTAINS(complaint([&] { trainable({setting}); }), message);
    }
};

REGISTER_TEST(TestAdamWOracle)

}  // namespace tst_adamw_oracle

#include "tst_adamw_oracle.moc"
