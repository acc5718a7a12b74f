#include <set>

#include "tests/support/testing.h"
#include "trainer/dataset/sampling/multi_scale_crop.h"

namespace tst_multi_scale_crop {

using namespace reelsmith;

namespace {

using Pairs = std::set<std::pair<int, int>>;

MultiScaleCrop usual(Size picture, Size output = {224, 224}) {
    return {{1, 0.875, 0.75, 0.66}, picture, output};
}

Pairs sizesOf(const MultiScaleCrop& crop) {
    Pairs sizes;
    for (int64_t i = 0; i < crop.count(); ++i)
        sizes.emplace(crop.region(i).size.width, crop.region(i).size.height);
    return sizes;
}

}  // namespace

class TestMultiScaleCrop : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void hasTenSizesAtThirteenOffsets() {
        const MultiScaleCrop crop = usual({340, 258});  // 225 snaps to 224
        QCOMPARE(crop.count(), 130);
        QCOMPARE(sizesOf(crop), (Pairs{{258, 258},
                                       {258, 224},
                                       {224, 258},
                                       {224, 224},
                                       {224, 193},
                                       {193, 224},
                                       {193, 193},
                                       {193, 170},
                                       {170, 193},
                                       {170, 170}}));
        Pairs places;
        for (int64_t i = 0; i < crop.count(); ++i) {
            if (const Framing region = crop.region(i); region.size == Size{193, 170})
                places.emplace(region.left, region.top);
        }
        QCOMPARE(places, (Pairs{{0, 0},
                                {72, 0},
                                {144, 0},
                                {0, 44},
                                {72, 44},
                                {144, 44},
                                {0, 88},
                                {72, 88},
                                {144, 88},
                                {36, 22},
                                {108, 22},
                                {36, 66},
                                {108, 66}}));
    }

    void followsTheOutputsProportions() {
        QCOMPARE(sizesOf({{1, 0.5}, {400, 400}, {64, 32}}),
                 (Pairs{{400, 200}, {400, 100}, {200, 200}, {200, 100}}));
    }

    void staysInsideThePicture() {
        for (const Size picture : {Size{222, 223}, Size{1, 3}, Size{1920, 1080}, Size{101, 4000}}) {
            const MultiScaleCrop crop = usual(picture);
            for (int64_t i = 0; i < crop.count(); ++i) {
                for (const Framing& each : {crop.region(i), crop.at(i)}) {
                    QVERIFY(each.left >= 0 && each.left + each.size.width <= each.cover.width);
                    QVERIFY(each.top >= 0 && each.top + each.size.height <= each.cover.height);
                }
                const double left =
                    static_cast<double>(crop.region(i).left) * 224 / crop.region(i).size.width;
                QVERIFY(crop.at(i).size == (Size{224, 224}) && std::abs(crop.at(i).left - left) <= 1);
            }
        }
    }
};

REGISTER_TEST(TestMultiScaleCrop)

}  // namespace tst_multi_scale_crop

#include "tst_multi_scale_crop.moc"
