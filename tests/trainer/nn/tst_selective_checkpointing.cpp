// What a checkpointed block does not compute a second time.

#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include "tests/support/emulated_gpu.h"
#include "tests/support/oracle.h"
#include "trainer/nn/attention.h"
#include "trainer/weights/forward_context.h"

namespace tst_selective_checkpointing {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Trial {
    ForwardContext::State context;
    int64_t tokens = 1024;
    bool gateTrains = false;
    bool isNested = false;  ///< each block is within another, which reads its result
};

struct Passes {
    Tensor gradients;
    int attentions = 0;  ///< that were computed
    int residuals = 0;   ///< launches of the kernel that ends a block
};

// LibTorch's callbacks cannot capture.
bool isInAttention = false;
int computedAttentions = 0;

/// The kernel allocates its results, and one that is kept calls nothing.
std::unique_ptr<at::ObserverContext> enterOperator(const at::RecordFunction& call) {
    if (std::exchange(isInAttention, false)) ++computedAttentions;
    if (std::string_view(call.name()) == "aten::_scaled_dot_product_flash_attention_for_cpu")
        isInAttention = true;
    return nullptr;
}

void leaveOperator(const at::RecordFunction& /*call*/, at::ObserverContext* /*context*/) {
    isInAttention = false;
}

/// Three blocks with the same layers, each of which has an adapter.
Passes differentiate(const Trial& trial) {
    ParameterSet parameters;
    parameters.lora = {.rank = 2, .targets = [](const std::string&) { return true; }};
    const Attention attention(Weights(parameters) / "attention", {.width = 8, .headSize = 8});
    const Linear last(Weights(parameters) / "last", 8, 8);
    parameters.residency().load(at::kCPU, Seed());
    const auto random = [](const std::string& name, at::IntArrayRef shape) {
        return at::randn(shape, makeGenerator(Seed() / name));
    };
    for (const auto& [name, tensor] : parameters.tensors())
        tensor.add_(random(name, tensor.sizes()), 0.2).requires_grad_();
    const Tensor gate = random("gate", {8}).requires_grad_(trial.gateTrains);

    EmulatedGpu gpu;
    computedAttentions = 0;
    const at::CallbackHandle counter =
        at::addThreadLocalCallback(at::RecordFunctionCallback(enterOperator, leaveOperator));
    const auto stopCounting = c10::make_scope_exit([&] { at::removeCallback(counter); });
    const auto block = [&](const Tensors& inputs) {
        return checkpointBlock(inputs, [&](const Tensors& in) {
            ResidualStream stream(in[0]);
            return stream.finish(std::cref(last), DeferredTensor(attention(in[0])), in[1]);
        });
    };
    int64_t blocksRun = 0;
    ForwardContext::State state = trial.context;
    state.blocksRun = &blocksRun;
    const ForwardContext context(state);
    Tensor x = random("x", {1, trial.tokens, 8});
    for (int i = 0; i < 3; ++i)
        x = trial.isNested ? checkpointBlock({x, gate}, [&](const Tensors& in) { return block(in).sin(); })
                           : block({x, gate});
    x.square().sum().backward();

    Tensors gradients;
    for (const auto& entry : parameters.tensors()) gradients.push_back(entry.second.grad().flatten());
    if (trial.gateTrains) gradients.push_back(gate.grad());
    return {at::cat(gradients), computedAttentions, gpu.launches[ops::cuda::Kernel::residualForward]};
}

}  // namespace

class TestSelectiveCheckpointing : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void onlyWhatIsReadIsRepeated_data() {
        QTest::addColumn<Trial>("trial");
        QTest::addColumn<int>("attentions");
        QTest::addColumn<int>("residuals");
        const ForwardContext::State full{.gradientCheckpointing = true};
        const ForwardContext::State selective{.gradientCheckpointing = true, .isSelective = true};
        QTest::newRow("full") << Trial{full} << 6 << 3;
        QTest::newRow("selective") << Trial{selective} << 3 << 3;
        QTest::newRow("a short attention is not worth keeping") << Trial{selective, 64} << 6 << 3;
        QTest::newRow("only the first block")
            << Trial{{.gradientCheckpointing = true, .checkpointedBlocks = 1}} << 4 << 3;
        QTest::newRow("a gate that trains reads the last product")
            << Trial{.context = selective, .gateTrains = true} << 3 << 6;
        QTest::newRow("so does a block around it") << Trial{.context = selective, .isNested = true} << 3 << 6;
    }

    void onlyWhatIsReadIsRepeated() {
        QFETCH(Trial, trial);
        const Passes actual = differentiate(trial);
        QTEST(actual.attentions, "attentions");
        QTEST(actual.residuals, "residuals");
        trial.context = {};
        VERIFY_WITHIN(relativeError(actual.gradients, differentiate(trial).gradients), 1e-6);
    }
};

REGISTER_TEST(TestSelectiveCheckpointing)

}  // namespace tst_selective_checkpointing

#include "tst_selective_checkpointing.moc"
