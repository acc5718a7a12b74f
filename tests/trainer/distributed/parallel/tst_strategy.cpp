// What the strategies send and hold, on a network small enough to look into.

#include <ATen/record_function.h>

#include "tests/support/testing.h"
#include "trainer/distributed/parallel/strategy.h"
#include "trainer/distributed/thread_ranks.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/nn/layers.h"
#include "trainer/weights/forward_context.h"

namespace tst_strategy {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr int64_t width = 70;  // so that pieces need padding

/// Uses its first block twice, and one layer never.
struct Chain {
    explicit Chain(ParallelStrategy& strategy) {
        strategy.wrap(parameters, [](const std::string&) { return true; });
        parameters.residency().load(at::kCPU, Seed());
        for (const std::string& name : parameters.names()) {
            shards[name] = strategy.localShard(parameters, name);
            local.push_back(shards[name].local.requires_grad_(true));
        }
    }

    static Tensor through(const Linear& layer, const Tensor& x) {
        return checkpointBlock({x}, [&layer](const Tensors& in) { return layer(in[0]).tanh(); });
    }

    Tensor loss(int batch) const {
        const Tensor x = at::randn({3, width}, makeGenerator(Seed(batch)));
        return through(first, through(second, through(first, x))).square().mean();
    }

    ParameterSet parameters;
    Linear first{Weights(parameters) / "first", width, width};
    Linear unused{Weights(parameters) / "unused", width, width};
    Linear second{Weights(parameters) / "second", width, width};
    LocalShards shards;
    std::vector<Tensor> local;
};

/// Gives rank 0's result.
template <typename Work>
auto onThreads(int ranks, ParallelStrategy::Kind kind, const Work& work) {
    std::invoke_result_t<Work, ParallelStrategy&> result{};
    Log log;
    spawnThreadRanks(ranks, Seconds(60), log, [&](DistributedContext& dist) {
        ParallelStrategy strategy(dist, {.kind = kind, .shardSize = 2});
        auto own = work(strategy);
        if (dist.isMainRank()) result = std::move(own);
    });
    return result;
}

/// Of the mean loss of eight batches.
NamedTensors gradientsOn(int ranks, ParallelStrategy::Kind kind, bool recompute) {
    return onThreads(ranks, kind, [&](ParallelStrategy& strategy) {
        const Chain chain(strategy);
        const ParallelStrategy::Backward backward = strategy.makeBackward(chain.local);
        const ForwardContext context({.gradientCheckpointing = recompute});
        for (int batch = strategy.dist().world().rank; batch < 8; batch += ranks)
            backward(chain.loss(batch) * ranks / 8, batch + ranks >= 8);
        NamedTensors gradients;
        for (const auto& [name, portion] : chain.shards) {
            if (portion.local.grad().defined())
                gradients[name] =
                    gatherFullTensor({portion.local.grad(), portion.shape}, strategy.shardGroup());
        }
        return gradients;
    });
}

thread_local int allReduces = 0;

}  // namespace

class TestStrategy : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { initDistributed(/*isSingleNode=*/true); }

    void gradientsAreThoseOfOneRankAndUnusedTensorsGetNone() {
        const NamedTensors expected = gradientsOn(1, ParallelStrategy::Kind::Ddp, false);
        QCOMPARE(expected.size(), 4);
        for (const char* name : {"ddp", "zero2", "full", "hybrid"}) {
            for (const bool recompute : {false, true}) {
                const NamedTensors actual = gradientsOn(4, ParallelStrategy::parseKind(name), recompute);
                QVERIFY2(actual.size() == expected.size(), name);
                for (const auto& [key, gradient] : expected)
                    QVERIFY2(actual.at(key).allclose(gradient, 1e-4, 1e-8),
                             fmt::format("{} {}", name, key).c_str());
            }
        }
    }

    void ddpSendsNothingWhileItAccumulates() {
        const auto counts = onThreads(2, ParallelStrategy::Kind::Ddp, [](ParallelStrategy& strategy) {
            const Chain chain(strategy);
            const ParallelStrategy::Backward backward = strategy.makeBackward(chain.local);
            at::addThreadLocalCallback(at::RecordFunctionCallback([](const at::RecordFunction& call) {
                if (std::string_view(call.name()).starts_with("c10d::allreduce")) ++allReduces;
                return std::unique_ptr<at::ObserverContext>();
            }));
            backward(chain.loss(0), false);
            const int before = allReduces;
            backward(chain.loss(1), true);
            return std::pair(before, allReduces);
        });
        QCOMPARE(counts.first, 0);
        QVERIFY(counts.second > 0);
    }

    void ddpKeepsNothingFromUpdateToUpdate() {
        const auto owners = onThreads(2, ParallelStrategy::Kind::Ddp, [](ParallelStrategy& strategy) {
            const Chain chain(strategy);
            const ParallelStrategy::Backward backward = strategy.makeBackward(chain.local);
            std::vector<size_t> counts(3);
            for (size_t& count : counts) {
                backward(chain.loss(0), true);
                count = chain.local.front().use_count();
            }
            return counts;
        });
        QCOMPARE(owners.back(), owners.front());
    }

    void fullKeepsNoWholeTensorBetweenThePasses() {
        const auto bytesUnder = [](ParallelStrategy::Kind kind) {
            return onThreads(2, kind, [](ParallelStrategy& strategy) {
                const Chain chain(strategy);
                const Tensor loss = chain.loss(0);
                size_t bytes = 0;
                for (const auto& entry : chain.parameters.tensors()) bytes += entry.second.storage().nbytes();
                strategy.makeBackward(chain.local)(loss, true);
                return bytes;
            });
        };
        QCOMPARE(bytesUnder(ParallelStrategy::Kind::Full), 0);
        QVERIFY(bytesUnder(ParallelStrategy::Kind::Zero2) >= 2 * width * width * sizeof(float));
    }
};

REGISTER_TEST(TestStrategy)

}  // namespace tst_strategy

#include "tst_strategy.moc"
