#include "tests/support/testing.h"
#include "trainer/data/loader.h"

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

class Numbers : public SampleSource {
public:
    int64_t size() const override { return 10; }

    std::string name(int64_t index) const override { return std::to_string(index); }

    Sample load(int64_t index, Seed seed) const override {
        ++loaded;
        if (index == faulty) throw BadInput("bad sample");
        std::this_thread::sleep_for(std::chrono::microseconds(seed.below(2000)));  // to finish out of order
        return {.tensors = {{"index", at::full({}, index)}},
                .caption = fmt::format("{} {}", index, seed.bits())};
    }

    Subset all{this, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}};
    int64_t faulty = -1;
    mutable std::atomic<int> loaded = 0;
};

TextList take(const Loader::Options& options, int batches, int size) {
    const Numbers source;
    Loader loader(source.all, options);
    TextList captions;
    for (int i = 0; i < batches; ++i)
        std::ranges::copy(loader.next(size, at::kCPU).captions, std::back_inserter(captions));
    return captions;
}

}  // namespace

class TestLoader : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void threadsBatchSizeAndRestartsChangeNothing() {
        const TextList whole = take({}, 24, 1);
        QCOMPARE(take({.workers = 5, .prefetch = 7}, 6, 4), whole);
        QCOMPARE(take({.position = 15, .workers = 2, .prefetch = 2}, 3, 3),
                 TextList(whole.begin() + 15, whole.end()));
        QVERIFY(take({.seed = Seed(1)}, 24, 1) != whole);
    }

    void eachEpochHasEverySampleOnceInANewOrder() {
        const Numbers source;
        Loader loader(source.all, {});
        const Tensor epochs = loader.next(20, at::kCPU).tensors.at("index").view({2, 10});
        QVERIFY(std::get<0>(epochs.sort()).equal(at::arange(10).expand({2, 10})));
        QVERIFY(!epochs[0].equal(epochs[1]));
    }

    void readsAheadAsFarAsItIsTold() {
        const Numbers source;
        Loader loader(source.all, {.workers = 3, .prefetch = 4});
        QTRY_COMPARE(source.loaded.load(), 4);
        loader.next(2, at::kCPU);
        QTRY_COMPARE(source.loaded.load(), 6);
    }

    void aFailureReachesTheTrainingThread() {
        Numbers source;
        source.faulty = 3;
        Loader loader(source.all, {.workers = 2, .prefetch = 4});
        QCOMPARE(complaint([&] { loader.next(10, at::kCPU); }), "bad sample");
    }
};

REGISTER_TEST(TestLoader)
#include "tst_loader.moc"
