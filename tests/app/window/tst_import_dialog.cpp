#include <QAction>
#include <QTreeWidget>

#include "app/window/import_dialog.h"
#include "tests/support/studio.h"

namespace tst_import_dialog {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestImportDialog : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void reportsAndOpensAnUnsavedConfig() {
        const Scratch scratch;
        const std::string text =
            readText(inSource("tests/inputs/animatediff.yaml")) + "<b>lerning_rate</b>: 1\n";
        const fs::path file = scratch.write("theirs.yaml", text);
        const Studio studio;
        answerFileDialog(file);
        studio.find<QAction>("importConfig").trigger();
        QTRY_VERIFY(studio.window.findChild<ImportDialog*>() != nullptr);
        const QTreeWidgetItem* first = studio.find<QTreeWidget>("importReport").topLevelItem(0);
        QCOMPARE(first->text(0), "Unknown (1)");
        QCOMPARE(first->child(0)->text(0), "<b>lerning_rate</b>");

        studio.click("openImport");
        const ConfigDraft* draft = studio.window.session()->draft();
        QCOMPARE(draft->parsed().schema->recipe, "animatediff");
        QVERIFY(draft->isUntitled());
        QVERIFY(draft->file() != file);
        QCOMPARE(readText(file), text);
    }

    void writesTheListOfSourcesOnlyWhenAccepted() {
        const Scratch scratch;
        const fs::path file =
            scratch.write("theirs.toml", "[[datasets]]\nimage_directory = '/a'\nnum_repeats = 2\n");
        const fs::path list = scratch / "theirs-imported-sources.csv";
        Studio studio;
        studio.open(file);
        QTRY_VERIFY(studio.window.findChild<ImportDialog*>() != nullptr);
        QVERIFY(!fs::exists(list));
        studio.click("openImport");
        QTRY_VERIFY(!studio.window.session()->draft()->file().empty());
        QCOMPARE(readText(list), "path,repeats\n/a,2\n");
        QCOMPARE(std::get<std::string>(studio.window.session()->draft()->parsed().entries.at("data.path")),
                 list.string());
    }

    void openingSuchAFileImportsIt_data() {
        QTest::addColumn<std::string>("name");
        QTest::addColumn<std::string>("text");
        QTest::newRow("a config") << std::string("theirs.yaml")
                                  << readText(inSource("tests/inputs/outpaint.yaml"));
        QTest::newRow("a launch script")
            << std::string("theirs.sh")
            << std::string("torchrun pretrain_main.py --mask_ratio 0.9 --decoder_depth 4\n");
        QTest::newRow("JSON, which could be a list of clips")
            << std::string("theirs.json")
            << std::string(
                   R"({"config": {"process": [{"type": "sd_trainer", "model": {"arch": "wan21"}}]}})");
    }

    void openingSuchAFileImportsIt() {
        QFETCH(std::string, name);
        QFETCH(std::string, text);
        const Scratch scratch;
        Studio studio;
        studio.open(scratch.write(name, text));
        QTRY_VERIFY(studio.window.findChild<ImportDialog*>() != nullptr);
        studio.click("cancelImport");
        QVERIFY(studio.window.session()->draft()->file().empty());
    }
};

REGISTER_TEST(TestImportDialog)

}  // namespace tst_import_dialog

#include "tst_import_dialog.moc"
