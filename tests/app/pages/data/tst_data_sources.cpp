// The studio with sources that have their own resolutions, masks and weights.

#include "app/pages/configure/clip_count.h"
#include "app/pages/data/captions/caption_rule.h"
#include "app/pages/data/clip_filter.h"
#include "tests/support/data_studio.h"
#include "tests/support/mask_files.h"
#include "widgets/data/clip_player.h"

namespace tst_data_sources {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestDataSources : public QObject {
    Q_OBJECT

    Scratch folder_;

private Q_SLOTS:
    void initTestCase() {
        for (const char* name : {"own/a", "own/b", "other/c"}) {
            writePicture(folder_ / fmt::format("{}.png", name), 20);
            folder_.write(fmt::format("{}.txt", name), "a dog");
        }
        writeHalfMask(folder_ / "masks/a.png");
        folder_.write(
            "list.csv",
            "path,resolutions,repeats,masks,weight,regularisation\nown,32 64,3,masks\nother,,,,0.5,true\n");
    }

    void showsEachClipOnceAndInEachOfItsBuckets() {
        const DataStudio studio(folder_ / "list.csv", "frames: 5, trigger_word: zxq");
        studio.draft().set("recipe", "flow");
        QCOMPARE(studio.shown(), "a.png|b.png|c.png");
        QCOMPARE(studio.label("clipCounts"), "3 clips");
        VERIFY_CONTAINS(studio.label("clipSource").toStdString(), "at 32×32 and 64×64; masked by a.png");
        const Frames& played = studio.part<ClipPlayer>().frames();
        QVERIFY(played.pixel(0, 15, 0)[1] < 100);
        QCOMPARE(played.pixel(0, 16, 0)[1], 200);
        QVERIFY(studio.texts(studio.find<DataPage>()).contains("Trains as: zxq, a dog"));

        studio.pickFacet("64×64×1");
        QCOMPARE(studio.shown(), "a.png|b.png");
        VERIFY_CONTAINS(studio.label("clipGiven").toStdString(), "64×64");
        studio.pickFacet("Masked");
        QCOMPARE(studio.shown(), "a.png");
        studio.pickFacet("Regularisation");
        QCOMPARE(studio.shown(), "c.png");
        VERIFY_CONTAINS(studio.label("clipSource").toStdString(), "weight 0.5; regularisation");
        QVERIFY(!studio.texts(studio.find<DataPage>()).contains("zxq"));
    }

    void addingATriggerWordPassesOverRegularisation() {
        const DataStudio studio(folder_ / "list.csv");
        studio.draft().set("recipe", "flow");
        const auto store = DataRequest(studio.draft()).open({}).overview.captionStore;
        const auto changes = CaptionRule::trigger("zxq", false).dryRun(*store, {0, 4}, {}).changes;
        QCOMPARE(changes.size(), 1U);
        QCOMPARE(changes[0].clip, 0);
    }

    void theScheduleCountsTheClipsOfSources() {
        QCOMPARE(countListedClips(folder_ / "list.csv", {}, {}), 2 * 2 * 3 + 1);
        QCOMPARE(countListedClips(folder_ / "own", {.regularisation = folder_ / "other"}, {}), 3);
    }
};

REGISTER_TEST(TestDataSources)

}  // namespace tst_data_sources

#include "tst_data_sources.moc"
