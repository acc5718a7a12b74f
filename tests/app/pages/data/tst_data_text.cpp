#include <QPushButton>

#include "app/pages/data/captions/encoding_dialog.h"
#include "tests/support/data_studio.h"
#include "widgets/data/finding_list.h"

namespace tst_data_text {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr auto polish = "\xBF\xF3\xB3ty pies\r\n";  // in Windows-1250
constexpr auto russian = "\xEA\xEE\xF2";            // in Windows-1251

/// Opens the dialog, chooses an encoding, and returns what its list shows.
QString previewIn(const DataStudio& studio, const QString& encoding) {
    studio.waitForIdle();
    if (studio.window.findChild<EncodingDialog*>() == nullptr) studio.click("offerConversion");
    studio.part<QComboBox>("encoding").setCurrentText(encoding);
    studio.waitForIdle();
    const QAbstractItemModel& model = *studio.part<EncodingDialog>().findChild<FindingList*>()->model();
    QStringList rows;
    for (int row = 0; row < model.rowCount(); ++row)
        rows << model.index(row, 0).data().toString() + "=" +
                    model.index(row, 0).data(FindingList::reasonRole).toString();
    return rows.join('|');
}

void finishWith(const DataStudio& studio, const char* button) {
    studio.click(button);
    DataStudio::await([&] { return studio.window.findChild<EncodingDialog*>() == nullptr; });
}

}  // namespace

class TestDataText : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void convertsAfterShowingTheResultAndUndoes() {
        const Scratch folder;
        writeClips(folder, {polish, "café", russian});
        const DataStudio studio(folder.path());
        VERIFY_CONTAINS(studio.texts(studio.part<QWidget>("dataNotice")).toStdString(),
                        "2 files are not UTF-8\na.txt, c.txt");
        QCOMPARE(previewIn(studio, "windows-1252"), "a.txt=¿ó³ty pies|c.txt=êîò");
        QCOMPARE(previewIn(studio, "polish"), "");
        QVERIFY(!studio.part<QPushButton>("convertFiles").isEnabled());
        QCOMPARE(previewIn(studio, "windows-1250 (Central European)"), "a.txt=żółty pies|c.txt=ęîň");
        QCOMPARE(readForEditing(folder / "a.txt"), polish);

        auto* list = studio.part<EncodingDialog>().findChild<FindingList*>();
        list->setCurrentIndex(list->model()->index(0, 0));
        finishWith(studio, "convertFiles");
        QCOMPARE(previewIn(studio, "cp1251"), "c.txt=кот");
        finishWith(studio, "convertFiles");
        QCOMPARE(studio.shown(ClipGrid::CaptionRole), "żółty pies|café|кот");
        QCOMPARE(readForEditing(folder / "a.txt"), "żółty pies\r\n");

        studio.undo().setIndex(0);
        VERIFY_CONTAINS(studio.texts(studio.part<QWidget>("dataNotice")).toStdString(),
                        "2 files are not UTF-8");
        QCOMPARE(readForEditing(folder / "a.txt"), polish);
    }

    void setsTheEncodingAndLeavesTheFiles() {
        const Scratch folder;
        writeClips(folder, {polish});
        const DataStudio studio(folder.path());
        previewIn(studio, "windows-1250");
        finishWith(studio, "readInEncoding");
        QCOMPARE(studio.shown(ClipGrid::CaptionRole), "żółty pies");
        VERIFY_CONTAINS(studio.draft().text(), "encoding: windows-1250");
        QCOMPARE(readForEditing(folder / "a.txt"), polish);
    }

    void offersToConvertAListOfPrompts() {
        const Scratch folder;
        const DataStudio studio(folder.write("prompts.txt", polish));
        studio.draft().set("recipe", "distill");
        QCOMPARE(previewIn(studio, "windows-1250"), "prompts.txt=żółty pies");
    }

    void addsATriggerWordToEachAlternative() {
        const Scratch folder;
        writeClips(folder, {"a dog\n\nzxq naps\na puppy", nullptr});
        const DataStudio studio(folder.path(), "frames: 4, caption_lines: alternatives");
        studio.waitForIdle();
        studio.click("showTrigger");
        studio.type("triggerWord", "zxq");
        studio.waitForIdle();
        studio.click("applyBulk");
        QCOMPARE(studio.shown(ClipGrid::CaptionRole), "zxq, a dog\n\nzxq naps\nzxq, a puppy|zxq");
    }

    void saysHowACaptionTrains() {
        const Scratch folder;
        writeClips(folder, {"a photo of [trigger]\na dog", nullptr});
        const DataStudio studio(folder.path());
        studio.pick(0);
        QCOMPARE(studio.label("captionPrompt"),
                 "Training needs a trigger word to put in place of [trigger].");
        studio.draft().set("data.trigger_word", "zxq");
        studio.draft().set("data.caption_lines", "alternatives");
        studio.pick(0);
        QCOMPARE(studio.label("captionPrompt"),
                 "Each draw takes one of these 2 lines. The first trains as: a photo of zxq");
        studio.pick(1);
        QVERIFY(studio.part<QPlainTextEdit>("caption").placeholderText().endsWith("the trigger word alone."));
    }
};

REGISTER_TEST(TestDataText)

}  // namespace tst_data_text

#include "tst_data_text.moc"
