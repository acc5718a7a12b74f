#include "tests/support/scan_results.h"

namespace tst_companions {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestCompanions : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void leavesThemOut_data() {
        QTest::addColumn<QByteArray>("clip");
        QTest::addColumn<QByteArray>("companion");
        QTest::addColumn<QByteArray>("role");
        const auto row = [](const char* clip, const char* companion, const char* role) {
            QTest::newRow(companion) << QByteArray(clip) << QByteArray(companion) << QByteArray(role);
        };
        row("dog.jpg", "dog-masklabel.png", "mask");
        row("dog.jpg", "gone-condlabel.png", "control");
        row("dog.mp4", "Dog_MASK.mp4", "mask");
        row("dog.mp4", "dog_mask.png", "mask");
        row("dog.jpg", "dog.jpg.mask.png", "mask");
        row("001.mp4", "mask_001.mp4", "mask");
        row("dog.mp4", "dog_control_2.mp4", "control");
        row("dog.mp4", "dog_reference.mp4", "control");
        row("a 1.jpg", "a 1.depth.png", "depth map");
        row("dog.jpg", "_controls/other.jpg", "control");
        row("dog.mp4", "masks/dog.mp4", "mask");
        row("videos/dog.mp4", "control_videos/dog.mp4", "control");
        row("images/dog.jpg", "Depth Maps/dog_depth.png", "depth map");
    }

    void leavesThemOut() {
        QFETCH(QByteArray, clip);
        QFETCH(QByteArray, companion);
        QFETCH(QByteArray, role);
        const ScannedFolder folder{clip.toStdString(), companion.toStdString()};
        QCOMPARE(folder.clips(), clip.toStdString());
        VERIFY_CONTAINS(folder.skipped(),
                        (companion + ": it is taken for the " + role + " of").toStdString());
    }

    void keepsClipsThatOnlyHaveSuchNames() {
        const ScannedFolder folder{"face_mask.jpg", "girl.jpg",     "girl_pose_2.jpg",
                                   "man.jpg",       "man_mask.jpg", "masks/venice.jpg"};
        folder.write("man_mask.txt", "in a mask");
        QCOMPARE(
            folder.clips(),
            "face_mask.jpg; girl.jpg; girl_pose_2.jpg; man.jpg; man_mask.jpg=in a mask; masks/venice.jpg");
        VERIFY_CONTAINS(folder.warnings(), "man_mask.jpg: it is named as the mask of another clip would be");
        const ScannedFolder chosen{"a.jpg", "masks/a.jpg"};
        QCOMPARE(chosen.clips({}, "masks"), "masks/a.jpg");
    }

    void aCaptionDoesNotMakeAClipOfOneTrainersMask() {
        const ScannedFolder folder{"dog.jpg", "dog-masklabel.png"};
        folder.write("dog-masklabel.txt", "a white shape");
        QCOMPARE(folder.clips(), "dog.jpg");
    }

    void framesHaveCompanionsToo() {
        const ScannedFolder folder{"a/1.png",      "a/1_mask.png",  "a/2.png",
                                   "a/2_mask.png", "a/depth/1.png", "a_mask/1.png",
                                   "a_mask/2.png", "masks/a/1.png", "masks/a/2.png"};
        QCOMPARE(folder.clips(), "a");
        for (const char* name : {"a/1_mask.png: ", "a/depth: ", "a_mask: ", "masks/a: "})
            VERIFY_CONTAINS(folder.skipped(), name);
        Log log;
        QCOMPARE(scanClips(folder.path(), {}, log).clips.at(0).frames, 2);
    }
};

REGISTER_TEST(TestCompanions)

}  // namespace tst_companions

#include "tst_companions.moc"
