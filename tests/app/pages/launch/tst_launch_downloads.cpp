#include <QMessageBox>
#include <QPushButton>

#include "app/core/launch/config_check.h"
#include "app/core/launch/launcher.h"
#include "tests/support/mock_hub.h"
#include "tests/support/queues.h"
#include "tests/support/studio.h"

namespace tst_launch_downloads {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

void openHubModel(Studio& studio, const QueueHome& home, const MockHub& hub) {
    hub.publishFolder("acme/shapes", inSource("resources/models/shapes"));
    studio.open(writeQuickConfig(
        home, {"model.path=hf://acme/shapes", "train.steps=1", "output.path=" + (home / "runs").string()}));
    studio.show(Page::Launch);
}

QString verdictOf(const Studio& studio) {
    return studio.find<QLabel>("checkVerdict").text();
}

}  // namespace

class TestLaunchDownloads : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void openingLaunchOnlyOffersTheDownload() {
        const QueueHome home;
        const MockHub hub;
        Studio studio;
        openHubModel(studio, home, hub);
        QTRY_VERIFY_WITH_TIMEOUT(verdictOf(studio) != "Checking…", patience);
        QCOMPARE(hub.takeWeightRequests(), 0);
        QCOMPARE(verdictOf(studio), "Not downloaded");
        studio.click("downloadModels");
        QTRY_COMPARE_WITH_TIMEOUT(verdictOf(studio), "Ready", patience);
        QCOMPARE(hub.takeWeightRequests(), 3);
    }

    void startingAsksFirst() {
        const QueueHome home;
        const MockHub hub;
        Studio studio;
        openHubModel(studio, home, hub);
        const auto question = [&] { return studio.window.findChild<QMessageBox*>(); };
        studio.click("startNow");
        QTRY_VERIFY_WITH_TIMEOUT(question() != nullptr, patience);
        VERIFY_CONTAINS(question()->text().toStdString(), "MB must be downloaded");
        question()->button(QMessageBox::Cancel)->click();
        QTRY_VERIFY(question() == nullptr && !studio.window.session()->launcher()->isChecking());
        QCOMPARE(hub.takeWeightRequests(), 0);

        studio.window.session()->launcher()->startNewRun();
        QTRY_VERIFY_WITH_TIMEOUT(question() != nullptr, patience);
        studio.click("downloadAndStart");
        QTRY_COMPARE_WITH_TIMEOUT(studio.state(), "Finished", patience);
    }

    void aCheckWithoutAnEstimateIsNotReady() {
        const QueueHome home;
        Studio studio;
        studio.open(writeQuickConfig(home, {}));
        studio.show(Page::Launch);
        auto* check = studio.find<QLabel>("checkVerdict").parentWidget()->findChild<ConfigCheck*>();
        Q_EMIT check->finished({.warnings = {"there is no estimate"}, .verdict = Verdict::Unknown});
        QCOMPARE(verdictOf(studio), "Fit unknown");
    }
};

REGISTER_TEST(TestLaunchDownloads)

}  // namespace tst_launch_downloads

#include "tst_launch_downloads.moc"
