#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QSlider>
#include <QUndoStack>

#include <set>

#include "app/pages/data/clip_model.h"
#include "app/pages/data/clip_panel.h"
#include "app/pages/data/data_page.h"
#include "app/pages/data/thumbnails.h"
#include "tests/support/data_studio.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/run/previews.h"
#include "widgets/data/clip_grid.h"
#include "widgets/data/clip_player.h"

namespace tst_data {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

QString scannedCaptions(const fs::path& path) {
    const Json scan = Json::parse(runProgram(enginePath(), {"scan", path, "--json"}).out);
    QStringList captions;
    for (const Json& clip : scan["clips"])
        captions << (clip["caption"].is_null() ? "none"
                                               : QString::fromStdString(clip["caption"].get<std::string>()));
    return captions.join('|');
}

}  // namespace

class TestData : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void asksNoCaptionsOfARecipeThatHasNone() {
        const Scratch folder;
        writeClip(folder / "a.mp4", 16, {48, 32});
        const DataStudio studio(folder.path());
        QCOMPARE(studio.shown(ClipGrid::MissingCaptionRole), "true");
        studio.draft().set("recipe", "mae");
        QCOMPARE(studio.shown(ClipGrid::MissingCaptionRole), "false");
        QCOMPARE(studio.shown(ClipGrid::CaptionRole), "48×32");
        QVERIFY(!studio.part<QPlainTextEdit>("caption").isVisible());
        QVERIFY(!studio.part<QPushButton>("showTrigger").isVisible());
    }

    void aCaptionIsLongByTheRecipesOwnEncoder() {
        const Scratch folder;
        std::string caption;
        for (int i = 0; i < 100; ++i) caption += "word ";
        writeClips(folder, {caption.c_str()});
        const DataStudio studio(folder.path());
        const auto longOnes = [&] {
            studio.pickFacet("Long captions");
            return studio.shown();
        };
        QCOMPARE(longOnes(), "a.mp4");
        studio.draft().set("recipe", "flow");
        QCOMPARE(longOnes(), "");
        studio.draft().set("model.text_tokens", "64");
        QCOMPARE(longOnes(), "a.mp4");
    }

    void showsBucketsAndWhatIsWrong() {
        const Scratch folder;
        writeClips(folder, {"a <b>Red</b> fox", nullptr, "a red hen"});
        writeClip(folder / "wide.mp4", 12, {64, 16});
        writeClip(folder / "short.mp4", 2);
        folder.write("broken.mp4", "not a video");
        const DataStudio studio(folder.path(), "frames: 4, aspects: ['1:1', '4:1']");
        const QAbstractItemModelTester tester(&studio.part<ClipModel>());
        const QAbstractItemModelTester findingsTester(studio.part<FindingList>().model());
        QVERIFY(!studio.draft().problems().empty());
        QCOMPARE(studio.shown(), "a.mp4|b.mp4|c.mp4|wide.mp4");
        QCOMPARE(studio.part<FacetList>().countOf(0), 3);
        QCOMPARE(studio.typed(), "a <b>Red</b> fox");
        QVERIFY(studio.shown(Qt::ToolTipRole).contains("a &lt;b&gt;Red"));

        studio.pickFacet("64×16×4");
        QCOMPARE(studio.shown(), "wide.mp4");
        studio.pickFacet("No caption");
        QCOMPARE(studio.shown(), "b.mp4|wide.mp4");
        studio.pickFacet("Left out");
        QCOMPARE(studio.shown<FindingList>(), "broken.mp4|short.mp4");
        QVERIFY(studio.shown<FindingList>(FindingList::reasonRole)
                    .contains("|it has 2 frames, and data.frames is 4"));
        studio.pickFacet("All clips");
        studio.part<QLineEdit>("search").setText("RED");
        QCOMPARE(studio.shown(), "a.mp4|c.mp4");
        studio.part<QLineEdit>("search").setText("red c.mp4");
        QCOMPARE(studio.shown(), "c.mp4");

        studio.part<QLineEdit>("search").clear();
        studio.draft().set("data.frames", "60");
        QCOMPARE(studio.shown(), "");
        QVERIFY(studio.part<FindingList>().isVisible());
        QCOMPARE(studio.part<FacetList>().countOf(Excluded), 6);
    }

    void saysWhyThereIsNothingToShow() {
        const Scratch folder;
        writeClips(folder, {"one"});
        const DataStudio studio("");
        const auto& notice = studio.part<QWidget>("dataNotice");
        QVERIFY(studio.texts(notice).contains("No clips yet"));
        answerFileDialog(folder.write("list.csv", "path,text\na.mp4,listed\n"));
        studio.click("chooseList");
        QTest::mouseClick(&studio.part<QPushButton>("cancelScan"),
                          Qt::LeftButton);  // before any result is delivered
        QVERIFY(studio.texts(notice).contains("cancelled"));
        studio.click("scanAgain");
        QCOMPARE(studio.shown(ClipGrid::CaptionRole), "listed");

        studio.draft().set("train.steps", "nonsense");
        QVERIFY(studio.find<DataPage>().isIdle());
        studio.draft().set("data.stride", "x");
        QVERIFY(studio.texts(notice).contains("data.stride: expected"));
        studio.click("showProblem");
        QVERIFY(studio.find<SettingsForm>().isVisible());
        studio.show(Page::Data);
        studio.draft().set("data.stride", "1");
        studio.draft().set("data.path", (folder / "gone").string());
        QVERIFY(studio.texts(notice).contains("gone: No such file"));
    }

    void playsWhatTheEngineTrainsOn() {
        const Scratch folder;
        fs::create_directory(folder / "clips");
        ffmpeg("-f lavfi -i testsrc2=s=96x48:r=12 -frames:v 24 -pix_fmt yuv420p", folder / "clips/a.mp4");
        // The model rounds the width of 45.
        const TextList settings{"data.path=" + (folder / "clips").string(),
                                "data.width=45",
                                "data.height=32",
                                "data.fps=3",
                                "data.random_start=false",
                                "train.steps=1"};
        const fs::path batch =
            readPreviewIndex(trainQuickRun(folder / "run", settings).firstBatch()).front().video;
        const Frames trained = readAllFrames(batch, probeVideo(batch));

        DataStudio studio("");
        studio.open(writeQuickConfig(folder, settings));
        studio.show(Page::Data);
        studio.waitForIdle();
        const Frames& played = studio.part<ClipPlayer>().frames();
        QCOMPARE(studio.part<ClipPanel>().view().frames, (std::vector{0, 4, 8, 12}));
        QCOMPARE(played.size, trained.size);
        QVERIFY(!studio.part<QAbstractButton>("redraw").isEnabled());
        writeMp4(folder / "played.mp4", played,
                 quickDemo().real("preview.fps"));  // as the run's first batch was
        QVERIFY(readAllFrames(folder / "played.mp4", probeVideo(folder / "played.mp4")).rgb == trained.rgb);

        for (const char* key : {"data.random_start", "data.random_crop", "data.flip"})
            studio.draft().set(key, "true");
        studio.waitForIdle();
        const ClipView first = studio.part<ClipPanel>().view();
        studio.click("redraw");
        studio.waitForIdle();
        const ClipView second = studio.part<ClipPanel>().view();
        QVERIFY(second != first);
        Log log;
        const ClipDataset dataset(*studio.draft().parsed().config, log, {.sizeMultiple = 4});
        QVERIFY(played.rgb == dataset.read(0, second).rgb);
    }

    void redrawKeepsToTheWindowsOfTheRun() {
        const Scratch folder;
        writeClip(folder / "a.mp4", 24);
        const DataStudio studio(folder.path());
        const auto startsShown = [&](const char* key, const char* value) {
            studio.draft().set(key, value);
            std::set<int> starts;
            for (int i = 0; i < 8; ++i) {
                studio.waitForIdle();
                starts.insert(studio.part<ClipPanel>().view().frames.at(0));
                studio.click("redraw");
            }
            return starts;
        };
        const std::set<int> shown = startsShown("cache.variants", "2");
        Log log;
        const ClipDataset dataset(quickDemo({"data.path=" + folder.path().string(), "cache.variants=2"}),
                                  log);
        std::set<int> used;
        for (int64_t draw = 0; draw < 50; ++draw) used.insert(dataset.variant(0, Seed(draw)).frames[0]);
        QCOMPARE(shown.size(), 2U);
        QCOMPARE(shown, used);
        QVERIFY(startsShown("cache.mode", "off").size() > 2);
    }

    void padsShortClipsAndSurvivesBrokenOnes() {
        const Scratch folder;
        writeClip(folder / "a.mp4", 3);
        writeClip(folder / "b.mp4", 12);
        writeEncoded(folder / "c.safetensors", {2, 4, 4, 4});
        const DataStudio studio(folder.path(), "frames: 6, short_clips: bounce");
        studio.waitForIdle();
        QCOMPARE(numbersShown(studio.part<ClipPlayer>().frames()), (std::vector{0, 1, 2, 1, 0, 1}));
        QTRY_COMPARE_WITH_TIMEOUT(studio.part<QSlider>("clipPosition").value() > 0, true, patience);
        folder.write("b.mp4", "spoilt since the scan");
        for (const int row : {1, 2}) {
            studio.pick(row);
            QCOMPARE(studio.part<ClipPlayer>().frames().count, 0);
        }
        studio.click("rescan");
        QCOMPARE(studio.shown(), "a.mp4|c.safetensors");
        QCOMPARE(studio.part<ClipGrid>().currentIndex().row(), 1);
    }

    void decodesOnlyWhatIsInView() {
        const Scratch folder;
        writeClip(folder / "a.mp4");
        std::string list = "path,text\n";
        for (int row = 0; row < 5000; ++row) list += fmt::format("a.mp4,{}\n", row);
        const DataStudio studio(folder.write("list.csv", list));
        studio.waitForIdle();
        auto& grid = studio.part<ClipGrid>();
        auto& thumbnails = studio.part<Thumbnails>();
        for (int step = 1; step <= 50; ++step) {
            grid.verticalScrollBar()->setValue(grid.verticalScrollBar()->maximum() * step / 50);
            grid.viewport()->repaint();
        }
        DataStudio::await([&] { return thumbnails.isIdle(); });
        QVERIFY(!thumbnails.get(4999).pixmap.isNull());
        QVERIFY(thumbnails.decoded() < 100);

        for (int clip = 1000; clip < 1450; ++clip) thumbnails.get(clip);
        DataStudio::await([&] { return thumbnails.isIdle(); });
        QVERIFY(thumbnails.get(1000).pixmap.isNull());  // it has been evicted
    }

    void editsAreWhatTheEngineThenReads() {
        const Scratch folder;
        writeClips(folder, {"one\r\n", nullptr, "three"});
        {
            const DataStudio studio(folder.path());
            studio.waitForIdle();
            studio.type("caption", "<i>first</i> & \"best\"");
            QTest::keyClick(&studio.part<QWidget>("caption"), Qt::Key_Return, Qt::ControlModifier);
            studio.type("caption", "second");
            studio.pick(2);  // which saves it
            QCOMPARE(scannedCaptions(folder.path()), "<i>first</i> & \"best\"|second|three");
            QCOMPARE(studio.shown(ClipGrid::CaptionRole), scannedCaptions(folder.path()));
            QCOMPARE(studio.part<FacetList>().countOf(Uncaptioned), 0);

            studio.draft().set("data.frames", "2");  // the history outlasts a scan
            studio.waitForIdle();
            studio.undo().undo();
            studio.undo().undo();
            QCOMPARE(studio.shown(ClipGrid::CaptionRole), "one||three");
            QCOMPARE(readText(folder / "a.txt"), "one\r\n");
            QVERIFY(!fs::exists(folder / "b.txt"));
            studio.click("redoEdit");
            studio.type("caption", "typed as the window closes");
        }
        QCOMPARE(scannedCaptions(folder.path()), "<i>first</i> & \"best\"|none|typed as the window closes");
    }

    void editsInBulk() {
        const Scratch folder;
        writeClips(folder, {nullptr, nullptr, nullptr, nullptr});
        const std::string before =
            "path;text;n\r\na.mp4;OHWX, a cat;1\r\nb.mp4;a cat, a Cat and a "
            "catfish;2\r\nc.mp4;;3\r\nd.mp4;ohwxy (cat);4\r\n";
        const fs::path list = folder.write("list.csv", before);
        const DataStudio studio(list);
        studio.click("showTrigger");
        studio.type("triggerWord", "ohwx,");
        studio.waitForIdle();
        QCOMPARE(studio.label("bulkCount"), "3 captions will get it");
        studio.click("applyBulk");
        studio.waitForIdle();
        QCOMPARE(scannedCaptions(list),
                 "OHWX, a cat|ohwx, a cat, a Cat and a catfish|ohwx|ohwx, ohwxy (cat)");
        QVERIFY(!studio.part<QPushButton>("applyBulk").isEnabled());

        studio.pick(1);
        studio.pick(3, Qt::ControlModifier);
        studio.click("showReplace");
        studio.type("findText", "cat");
        studio.type("replaceText", "\\1; dog");
        studio.click("wholeWords");
        studio.waitForIdle();
        QCOMPARE(studio.label("bulkCount"), "3 places in 2 captions");
        studio.part<QComboBox>("bulkScope").setCurrentText("Clips shown");
        studio.part<QLineEdit>("search").setText("fish");
        studio.click("matchCase");
        studio.waitForIdle();
        QCOMPARE(studio.label("bulkCount"), "1 place in 1 caption");
        studio.click("applyBulk");
        studio.waitForIdle();
        QCOMPARE(scannedCaptions(list),
                 "OHWX, a cat|ohwx, a \\1; dog, a Cat and a catfish|ohwx|ohwx, ohwxy (cat)");
        studio.undo().setIndex(0);
        studio.waitForIdle();
        QCOMPARE(readText(list), before);
    }

    void aCaptionChangedOnDiskIsNotOverwritten() {
        const Scratch folder;
        writeClips(folder, {"one"});
        const DataStudio studio(folder.path());
        studio.waitForIdle();
        folder.write("a.txt", "theirs");
        studio.type("caption", "mine\n");
        QCOMPARE(studio.shown(ClipGrid::CaptionRole), "theirs");
        QVERIFY(studio.label("dataBanner").contains("a.txt has been changed"));
        QCOMPARE(studio.typed(), "mine");
        QCOMPARE(studio.label("captionState"), "Not saved");
        QCOMPARE(studio.undo().count(), 0);

        studio.click("saveCaption");
        QCOMPARE(studio.shown(ClipGrid::CaptionRole), "mine");
        folder.write("a.txt", "theirs again");
        studio.undo().undo();
        QCOMPARE(studio.shown(ClipGrid::CaptionRole), "theirs again");
        QVERIFY(studio.label("dataBanner").startsWith("Nothing was undone"));
        QCOMPARE(studio.undo().index(), 1);
    }

    void asksBeforeClosingOnACaptionThatWasNotSaved() {
        const Scratch folder;
        writeClips(folder, {"one"});
        DataStudio studio(folder.path());
        studio.waitForIdle();
        studio.type("caption", "mine");
        folder.write("a.txt", "theirs");
        QString details;
        QTimer user;
        user.callOnTimeout([&] {
            if (auto* box = studio.window.findChild<QMessageBox*>()) {
                details = box->detailedText();
                box->button(QMessageBox::Cancel)->click();
            }
        });
        user.start(10);
        QVERIFY(!studio.window.close());
        QVERIFY(details.contains("a.mp4\nmine"));
    }

    void saysWhyTheDemoCannotBeEdited() {
        const DataStudio studio("demo://falling-shapes");
        studio.waitForIdle();
        QVERIFY(studio.typed().startsWith("a "));
        QVERIFY(studio.part<QPlainTextEdit>("caption").isReadOnly());
        QVERIFY(studio.label("captionState").contains("generated"));
    }

    void theUndoKeyWorksWhereTheEditWasMade() {
        const Scratch folder;
        writeClips(folder, {"one", "two"});
        const DataStudio studio(folder.path());
        const auto press = [&](const char* editor, Qt::Key key,
                               Qt::KeyboardModifiers with = Qt::ControlModifier) {
            studio.waitForIdle();
            QTest::keyClick(&studio.part<QWidget>(editor), key, with);
            return studio.shown(ClipGrid::CaptionRole);
        };
        studio.waitForIdle();
        studio.type("caption", "first");
        QCOMPARE(press("caption", Qt::Key_Return), "first|two");
        studio.type("caption", "x");
        QCOMPARE(press("caption", Qt::Key_Z), "first|two");  // which takes back only the typing
        press("caption", Qt::Key_Escape, {});
        QCOMPARE(press("caption", Qt::Key_Z), "one|two");

        studio.click("showTrigger");
        studio.type("triggerWord", "ohwx");
        QCOMPARE(press("triggerWord", Qt::Key_Return, {}), "ohwx, one|ohwx, two");
        QCOMPARE(press("triggerWord", Qt::Key_Z), "one|two");
        QCOMPARE(studio.part<QLineEdit>("triggerWord").text(), "ohwx");
    }
};

REGISTER_TEST(TestData)

}  // namespace tst_data

#include "tst_data.moc"
