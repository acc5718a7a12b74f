#include <set>

#include "tests/support/testing.h"
#include "trainer/dataloader/bucket_sampler.h"
#include "trainer/dataloader/prefetcher.h"
#include "trainer/plan/plan.h"

namespace tst_loader {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Samples 0 to 9; if `mixed`, in buckets of 7, 2 and 1, and with sample 0 repeated three times.
class Numbers : public SampleSource {
public:
    explicit Numbers(bool mixed = false) : mixed_(mixed) {}

    int64_t size() const override { return 10; }
    std::string name(int64_t index) const override { return std::to_string(index); }
    FrameRange frameRange(int64_t index) const override { return {static_cast<uint64_t>(index)}; }
    int bucket(int64_t index) const override {
        return mixed_ ? static_cast<int>(index >= 7) + static_cast<int>(index == 9) : 0;
    }
    int64_t repeats(int64_t index) const override { return mixed_ && index == 0 ? 3 : 1; }

    NamedTensors load(const SampleRequest& request) const override {
        ++loaded;
        if (request.index == faulty) throw BadInput("bad sample");
        std::this_thread::sleep_for(
            std::chrono::microseconds(request.seed.randint(2000)));  // to finish out of order
        return {{"index", at::full({}, request.index)}};
    }

    Prefetcher loader(const Prefetcher::Options& options, Seed seed = Seed()) const {
        return {BucketSampler(all, seed, 1), [this](const SampleRequest& request) { return load(request); },
                options};
    }

    Subset all{this, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}};
    int64_t faulty = -1;
    mutable std::atomic<int> loaded = 0;

private:
    bool mixed_;
};

TextList take(const Prefetcher::Options& options, int count, Seed seed = Seed()) {
    const Numbers source;
    Prefetcher loader = source.loader(options, seed);
    TextList samples;
    for (int i = 0; i < count; ++i) {
        Prefetcher::Pending pending = loader.next();
        samples.push_back(fmt::format("{} {}", pending.tensors.get().at("index").item<int64_t>(),
                                      pending.request.seed.bits()));
    }
    return samples;
}

std::vector<int64_t> indices(BucketSampler order, int64_t from, int64_t to) {
    std::vector<int64_t> result;
    for (int64_t position = from; position < to; ++position) result.push_back(order(position).index);
    return result;
}

}  // namespace

class TestLoader : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void threadsAndRestartsChangeNothing() {
        const TextList whole = take({}, 24);
        QCOMPARE(take({.workers = 5, .prefetch = 7}, 24), whole);
        QCOMPARE(take({.position = 15, .workers = 2, .prefetch = 2}, 9),
                 TextList(whole.begin() + 15, whole.end()));
        QVERIFY(take({}, 24, Seed(1)) != whole);
    }

    void eachEpochHasEverySampleOnceInANewOrder() {
        const Numbers source;
        const Tensor epochs = at::tensor(indices({source.all, Seed(), 3}, 0, 20)).view({2, 10});
        QVERIFY(std::get<0>(epochs.sort()).equal(at::arange(10).expand({2, 10})));
        QVERIFY(!epochs[0].equal(epochs[1]));
    }

    void anUpdateKeepsToOneBucketAndNoBucketIsDroppedOrFavoured() {
        const Numbers source(true);
        const auto all = indices({source.all, Seed(), 4}, 0, 1200);  // 100 epochs of 12 samples
        for (size_t i = 0; i < all.size(); ++i)
            QCOMPARE(source.bucket(all[i]), source.bucket(all[i / 4 * 4]));
        for (int64_t index = 0; index < 10; ++index)
            QCOMPARE(std::ranges::count(all, index), index == 0 ? 300 : 100);

        const Plan plan(quickDemo({"train.steps=1 epoch", "train.batch_size=4"}), {9, 2, 1});
        QCOMPARE(plan.totalSteps(), 5);
        QCOMPARE(std::set(all.begin(), all.begin() + 20).size(), 10U);
        QCOMPARE(indices({source.all, Seed(), 4, 500}, 500, 1200), std::vector(all.begin() + 500, all.end()));
    }

    void aNewBatchSizeStillKeepsToOneBucket() {
        const Numbers source(true);
        const auto rest = indices({source.all, Seed(), 3, 500}, 500, 560);
        for (size_t i = 0; i < rest.size(); ++i)
            QCOMPARE(source.bucket(rest[i]), source.bucket(rest[i / 3 * 3]));
    }

    void readsAheadAsFarAsItIsTold() {
        const Numbers source;
        Prefetcher loader = source.loader({.end = 5, .workers = 3, .prefetch = 4});
        QTRY_COMPARE(source.loaded.load(), 4);
        for (int i = 0; i < 5; ++i) loader.next().tensors.get();
        QCOMPARE(source.loaded.load(), 5);
    }

    void aFailureReachesTheTrainingThread() {
        Numbers source;
        source.faulty = 3;
        Prefetcher loader = source.loader({.workers = 2, .prefetch = 4});
        const auto takeAll = [&] {
            for (int i = 0; i < 10; ++i) loader.next().tensors.get();
        };
        QCOMPARE(complaint(takeAll), "bad sample");
    }
};

REGISTER_TEST(TestLoader)

}  // namespace tst_loader

#include "tst_loader.moc"
