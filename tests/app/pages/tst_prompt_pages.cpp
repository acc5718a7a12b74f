#include <QAbstractItemModelTester>
#include <QPlainTextEdit>
#include <QTableView>

#include "app/core/async/async_task.h"
#include "app/core/presets.h"
#include "app/pages/data/data_page.h"
#include "app/pages/data/prompt_browser.h"
#include "app/pages/ship/tries.h"
#include "tests/support/lmdb_shards.h"
#include "tests/support/studio.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/run/previews.h"
#include "widgets/common/qt_text.h"

namespace tst_prompt_pages {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// With a config that has no model.
struct PromptStudio : Studio {
    PromptStudio() { draft().openUntitled("recipe: distill\n", "/nowhere/job.yaml"); }

    ConfigDraft& draft() const { return *window.session()->draft(); }

    DataPage& page() const {
        auto& shown = find<DataPage>();
        const auto isIdle = [&] {
            return shown.isIdle() &&
                   std::ranges::none_of(shown.findChildren<AsyncTask*>(), &AsyncTask::isBusy);
        };
        if (!QTest::qWaitFor(isIdle, patience)) throw std::logic_error("the page never settled");
        return shown;
    }

    std::string labels() const {
        QString all;
        for (const QLabel* line : page().findChildren<QLabel*>())
            all += line->isVisible() ? line->text() + '\n' : "";
        return all.toStdString();
    }

    QTableView& table() const { return *page().findChild<QTableView*>(); }

    QStringList rows() const {
        const QAbstractItemModel& model = *table().model();
        QStringList all;
        for (int row = 0; row < model.rowCount(); ++row) {
            QStringList cells;
            for (int column = 0; column < model.columnCount(); ++column)
                cells << model.index(row, column).data().toString();
            all << cells.join('|');
        }
        return all;
    }
};

}  // namespace

class TestPromptPages : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void showsAndSearchesPairsOfPrompts() {
        const Scratch scratch;
        PromptStudio studio;
        studio.show(Page::Data);
        VERIFY_CONTAINS(studio.labels(), "No prompts yet");
        studio.open(scratch.write("first.txt", "a <b>cat</b>\n\na Dog\n"));
        QCOMPARE(studio.rows(), (QStringList{"1|a <b>cat</b>", "2|(blank)", "3|a Dog"}));
        VERIFY_CONTAINS(studio.labels(), "first.txt line 2 is blank, and is left out");
        const QAbstractItemModelTester tester(studio.table().model());

        studio.draft().set("data.later_prompts", scratch.write("short.txt", "naps\n").string());
        VERIFY_CONTAINS(studio.labels(), "The prompts cannot be read");
        VERIFY_CONTAINS(studio.labels(), "short.txt has 1 line, but");
        QVERIFY(studio.labels().find("is blank") == std::string::npos);

        studio.draft().set("data.later_prompts", scratch.write("later.txt", "naps\nrain\nbarks\n").string());
        QCOMPARE(studio.rows().front(), "1|a <b>cat</b>|naps");
        QTest::keyClicks(studio.find<PromptBrowser>().findChild<QLineEdit*>("search"), "BARK dog");
        QCOMPARE(studio.rows(), QStringList{"3|a Dog|barks"});
        VERIFY_CONTAINS(studio.labels(), "1 of 3 prompts");
        QCOMPARE(studio.find<QPlainTextEdit>("wholeLaterPrompt").toPlainText(), "barks");
    }

    void showsTheFramesOfShards() {
        const Scratch scratch;
        writeLatentShard(scratch / "shard_0", "1 1 2 3 5",
                         {{"prompts_0_data", "a cat"}, {"latents_0_data", std::string(60, '\0')}});
        PromptStudio studio;
        studio.open(scratch.path());
        QCOMPARE(studio.rows(), QStringList{"shard_0 entry 0|a cat"});
        VERIFY_CONTAINS(studio.labels(), "latent frame of 5×3, with 2 channels");
    }

    void anEpochCountsPrompts() {
        const Scratch scratch;
        const PromptStudio studio;
        studio.draft().set("data.path", scratch.write("p.txt", "a\nb\nc\n").string());
        studio.draft().set("train.steps", "2 epochs");
        studio.show(Page::Configure);
        QTRY_VERIFY_WITH_TIMEOUT(
            studio.find<QLabel>("scheduleNote").text().contains("An epoch is 3 prompts."), patience);
    }

    void aTryTakesALengthAndALaterPrompt() {
        const Runs scratch;
        const RunFolder run(scratch / "run");
        const Outcome outcome = runProgram(
            enginePath(), {"train", inSource("configs/demo/distill.yaml"), "--run-dir", run.root(),
                           "--set=devices=cpu", "--set=train.steps=1", "--set=train.batch_size=1",
                           "--set=preview.every=0", "--set=preview.later_prompts=[the run's own]"});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        Studio studio;
        studio.openRun(run);
        studio.show(Page::Ship);
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QLineEdit>("tryFrames").text(), "13", patience);
        QVERIFY(!studio.find<QLineEdit>("trySteps").isVisible());
        studio.type("tryText", "a red circle");
        studio.type("tryFrames", "21");
        for (size_t count = 1; const std::string later : {"", "a blue square"}) {
            studio.find<QLineEdit>("tryLaterText").setText(toQt(later));
            studio.click("tryPrompt");
            QTRY_COMPARE_WITH_TIMEOUT(listTries(run).size(), count, patience);
            const auto preview = readPreviewIndex(listTries(run).front().folder).at(0);
            QCOMPARE(preview.caption, later.empty() ? "a red circle" : "a red circle → " + later);
            QCOMPARE(probeVideo(preview.video).frames, 21);
            ++count;
        }
    }

    void everyShippedConfigIsAPreset() {
        QCOMPARE(presets().front().file.stem(), "text2video");
        for (const auto& folder : fs::directory_iterator(inSource("configs"))) {
            for (const auto& file : fs::directory_iterator(folder)) {
                if (file.path().extension() == ".yaml")
                    QVERIFY2(std::ranges::count(presets(), file.path(), &Preset::file) == 1,
                             file.path().c_str());
            }
        }
        QCOMPARE(defaultPreset(true).schema->recipe, "distill");
    }
};

REGISTER_TEST(TestPromptPages)

}  // namespace tst_prompt_pages

#include "tst_prompt_pages.moc"
