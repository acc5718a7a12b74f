#include <QAccessible>
#include <QMenu>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QSplitter>

#include <set>

#include "app/core/preferences.h"
#include "app/core/presets.h"
#include "app/pages/start/recent_card.h"
#include "app/window/page_stack.h"
#include "tests/support/studio.h"
#include "trainer/recipes/catalog/catalog.h"
#include "widgets/common/command_link.h"

namespace tst_start {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Page pageOf(const Studio& studio) {
    return studio.find<PageStack>().current();
}

/// The controls in view that a screen reader could not name.
QStringList unnamedControls(const QWidget& window) {
    QStringList found;
    for (QWidget* widget : window.findChildren<QWidget*>()) {
        if (!widget->isVisible() || (widget->focusPolicy() & Qt::TabFocus) == 0 ||
            widget->focusProxy() != nullptr)
            continue;
        if (qobject_cast<QLabel*>(widget) != nullptr || widget->inherits("QScrollArea")) continue;
        if (QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name).isEmpty())
            found << widget->metaObject()->className() + (" " + widget->objectName());
    }
    return found;
}

}  // namespace

class TestStart : public QObject {
    Q_OBJECT

    Scratch home_;
    RunFolder run_{home_ / "<b>run"};

private Q_SLOTS:
    void initTestCase() { trainQuickRun(run_.root(), {"train.steps=2", "preview.every=2"}); }
    void init() { fs::remove(configFolder() / "studio.ini"); }

    void theDemoIsOneClickAway() {
        const Scratch scratch;
        const fs::path before = fs::current_path();
        fs::current_path(scratch.path());
        const auto back = qScopeGuard([&] { fs::current_path(before); });
        const Studio studio;
        studio.click("runDemo");
        QTRY_VERIFY_WITH_TIMEOUT(studio.window.session()->monitor()->accepts(Request::Stop), patience);
        studio.click("stop");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Stopped", patience);
        QCOMPARE(pageOf(studio), Page::Watch);
        QCOMPARE(studio.window.session()->draft()->parsed().schema->recipe, "text2video");
        QCOMPARE(studio.run().root().parent_path(), scratch / "runs");
    }

    void everyRecipeHasAPresetThatLacksOnlyPaths() {
        const Studio studio;
        ConfigDraft* draft = studio.window.session()->draft();
        std::set<std::string> recipes;
        for (const Preset& preset : presets()) {
            QVERIFY2(preset.title.size() < 40 && preset.summary.endsWith('.'), preset.file.c_str());
            studio.show(Page::Start);
            studio.click((preset.file.parent_path().filename() / preset.file.stem()).c_str());
            studio.waitForOpen();
            QCOMPARE(pageOf(studio), Page::Configure);
            QVERIFY(draft->isUntitled());
            draft->validConfig();  // waits for the paths
            for (const Problem& problem : draft->problems())
                QVERIFY2(problem.key.ends_with(".path"), problem.text().c_str());
            if (!preset.isDemo) recipes.insert(draft->parsed().schema->recipe);
        }
        QCOMPARE(recipes.size(), recipeCatalog().size());
    }

    void freeMemoryIsInView() {
        const Studio studio;
        QTRY_VERIFY_WITH_TIMEOUT(studio.window.findChild<QLabel*>("memory of cpu") != nullptr, patience);
        QVERIFY(studio.find<QLabel>("memory of cpu").text().endsWith("B free"));
    }

    void whatIsDroppedOpensAndIsListedAsRecent() {
        const Scratch scratch;
        const fs::path config = writeQuickConfig(scratch, {});
        {
            Studio studio;
            studio.drop(config);
            QCOMPARE(pageOf(studio), Page::Configure);
            studio.drop(run_.root());
            QCOMPARE(pageOf(studio), Page::Watch);
            studio.drop(run_.firstBatch());
            QCOMPARE(pageOf(studio), Page::Data);
            QCOMPARE(studio.window.session()->draft()->resolvedPath("data.path"), run_.firstBatch().string());
        }
        fs::remove(config);
        Studio studio;
        const auto noteIn = [&](const char* card) {
            const auto* row = studio.find<RecentCard>(card).findChild<CommandLink*>();
            return row == nullptr ? QString() : row->note();
        };
        QTRY_COMPARE_WITH_TIMEOUT(noteIn("recentRuns"), "Finished · 2 of 2", patience);
        QTRY_COMPARE_WITH_TIMEOUT(noteIn("recentConfigs"), "Not found", patience);
        studio.find<RecentCard>("recentRuns").findChild<CommandLink*>()->click();
        studio.waitForOpen();
        QCOMPARE(studio.run().root(), run_.root());
        studio.open(config);
        QVERIFY(studio.find<QMessageBox>().text().endsWith("job.yaml does not exist"));
        QCOMPARE(studio.run().root(), run_.root());
    }

    void aFileDroppedOnAnEditorIsNotTypedIntoIt() {
        const Scratch scratch;
        fs::copy(run_.firstBatch(), scratch / "clips");
        Studio studio;
        const ConfigDraft* draft = studio.window.session()->draft();
        const fs::path config = writeQuickConfig(scratch, {"data.path=" + (scratch / "clips").string()});
        for (const auto& [page, editor] : {std::pair{Page::Configure, "yaml"}, {Page::Data, "caption"}}) {
            studio.open(config);
            studio.show(page);
            QTRY_VERIFY_WITH_TIMEOUT(studio.find<QWidget>(editor).isVisible(), patience);
            QTest::qWait(100);
            studio.drop(run_.root(), &studio.find<QWidget>(editor));
            QCOMPARE(pageOf(studio), Page::Watch);
        }
        studio.show(Page::Configure);
        QTest::qWait(100);
        studio.drop(scratch / "a model", &studio.find<QWidget>("model.path"));
        QCOMPARE(draft->resolvedPath("model.path"), (scratch / "a model").string());
    }

    void aFolderThatIsNoRunGivesAMessage() {
        const Scratch scratch;
        const Studio studio;
        answerFileDialog(scratch.path());
        studio.click("browseRuns");
        studio.waitForOpen();
        QVERIFY(studio.find<QMessageBox>().text().contains("is not a run folder"));
    }

    void theEditMenuFollowsThePage() {
        Studio studio;
        studio.open(inSource("configs/demo/text2video.yaml"));
        studio.set("seed", "7");
        for (const Page page : {Page::Data, Page::Watch}) {
            studio.show(page);
            QVERIFY(!studio.find<QAction>("undoEdit").isEnabled());
        }
        studio.show(Page::Configure);
        studio.find<QAction>("undoEdit").trigger();
        QVERIFY(!studio.window.isWindowModified());
        studio.find<QAction>("find").trigger();
        QCOMPARE(studio.window.focusWidget()->objectName(), "search");
    }

    void everyPageFitsASmallScreenAndNamesItsControls() {
        Studio studio;
        studio.openRun(run_);
        for (const QString& name : PageStack::names()) {
            studio.click(name + "Page");
            QTest::qWait(300);
            const QSize least = studio.window.minimumSizeHint();
            QVERIFY2(least.width() <= 1280 && least.height() <= 680, qPrintable(name));
            QCOMPARE(unnamedControls(studio.window).join(", "), "");
            for (const QLabel* label : studio.window.findChildren<QLabel*>())
                QVERIFY2(label->text().isEmpty() || label->textFormat() == Qt::PlainText,
                         qPrintable(label->text()));
        }
    }

    void themeAndLayoutAreRemembered() {
        QList<int> sizes;
        {
            Studio studio;
            studio.openRun(run_);
            const auto lightness = [&] {
                return studio.window.grab().toImage().pixelColor(3, 600).lightness();
            };
            studio.find<QAction>("light").trigger();
            QVERIFY(lightness() > 200);
            QCOMPARE(preferences::value("theme"), "light");
            studio.find<QAction>("dark").trigger();
            QVERIFY(lightness() < 50);

            auto& splitter = studio.find<QSplitter>("watch");
            const QList<int> before = splitter.sizes();
            QTest::mousePress(splitter.handle(1), Qt::LeftButton, {}, {4, 4});
            QTest::mouseMove(splitter.handle(1), {-96, 4});
            QTest::mouseRelease(splitter.handle(1), Qt::LeftButton, {}, {4, 4});
            QTRY_VERIFY(preferences::value("splitters/watch").isValid());
            sizes = splitter.sizes();
            QVERIFY(sizes != before);
        }
        Studio studio;
        studio.openRun(run_);
        QCOMPARE(studio.find<QSplitter>("watch").sizes(), sizes);
    }

    void noTwoItemsOfAMenuShareALetter() {
        const Studio studio;
        for (const QMenu* menu : studio.window.menuBar()->findChildren<QMenu*>()) {
            std::set<QKeySequence> letters;
            for (const QAction* action : menu->actions()) {
                const QKeySequence letter = QKeySequence::mnemonic(action->text());
                QVERIFY2(letter.isEmpty() || letters.insert(letter).second, qPrintable(action->text()));
            }
        }
    }

    void morePresetsThanFitLeaveTheDevicesInView() {
        Studio studio;
        studio.window.resize(1366, 520);
        QTRY_VERIFY_WITH_TIMEOUT(studio.window.findChild<QLabel*>("memory of cpu") != nullptr, patience);
        QTRY_VERIFY(!studio.find<QLabel>("memory of cpu").visibleRegion().isEmpty());
        for (const CommandLink* row : studio.window.findChildren<CommandLink*>())
            QCOMPARE(row->height(), row->sizeHint().height());
    }
};

REGISTER_TEST(TestStart)

}  // namespace tst_start

#include "tst_start.moc"
