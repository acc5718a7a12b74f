// Measures the studio's own window for studio.py. Usage: studio-driver MEASURE FOLDER

#include <QAbstractButton>
#include <QApplication>
#include <QElapsedTimer>
#include <QEventLoop>

#include "app/window/main_window.h"
#include "own_memory.h"
#include "studio_data.h"
#include "studio_playback.h"
#include "widgets/plot/plot_board.h"

using namespace reelsmith;

namespace {

void runFor(std::chrono::milliseconds time) {
    QEventLoop loop;
    QTimer::singleShot(time, &loop, &QEventLoop::quit);
    loop.exec();
}

double secondsOf(const std::function<void()>& work) {
    QElapsedTimer timer;
    timer.start();
    work();
    return static_cast<double>(timer.nsecsElapsed()) / 1e9;
}

double processorSeconds() {
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

void openAndDraw(MainWindow& window, const fs::path& run) {
    window.open(run);
    while (!window.session()->monitor()->isLoaded())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    window.repaint();
}

/// Each redraw is of every plot in view, after a change of zoom or smoothing.
Json measureLongRun(MainWindow& window, const fs::path& run) {
    const double opening = secondsOf([&] { openAndDraw(window, run); });
    runFor(std::chrono::milliseconds(500));
    auto* board = window.findChild<PlotBoard*>();
    const auto steps = static_cast<double>(window.session()->monitor()->metrics()->steps().size());
    std::vector<double> times(200);
    for (int i = 0; double& time : times) {
        const double length = steps * std::pow(0.75, i % 40);  // from the whole run down to 13 steps
        time = 1000 * secondsOf([&] {
                   board->link()->setSmoothing(qRound(std::pow(10, i / 40)));
                   board->link()->zoomTo({(steps - length) / 3, (steps - length) / 3 + length});
                   board->repaint();
               });
        runFor(std::chrono::milliseconds(10));
        ++i;
    }
    const std::vector<double> inOrder = times;
    std::ranges::sort(times);
    return {{"steps", steps},
            {"open_seconds", opening},
            {"median_redraw_ms", times[100]},
            {"slow_redraw_ms", times[197]},
            {"redraws_ms", inOrder}};
}

Json measureWatching(MainWindow& window, const fs::path& run) {
    openAndDraw(window, run);
    runFor(std::chrono::seconds(2));
    window.findChild<QAbstractButton*>("pausePreviews")->click();
    runFor(std::chrono::seconds(1));
    const auto table = window.session()->monitor()->metrics();
    const size_t rowsBefore = table->steps().size();
    const double before = processorSeconds();
    const double seconds = secondsOf([] { runFor(std::chrono::seconds(20)); });
    return {{"new_steps", table->steps().size() - rowsBefore},
            {"percent_of_a_core", 100 * (processorSeconds() - before) / seconds},
            {"peak_mb", static_cast<double>(ownMemory("VmHWM:")) / 1e6}};
}

Json measure(const std::string& name, const fs::path& folder) {
    if (name == "playback") return measurePlayback(folder);
    if (name == "data") return measureDataGrid(folder);
    MainWindow window;
    window.show();
    runFor(std::chrono::seconds(2));
    return name == "long" ? measureLongRun(window, folder) : measureWatching(window, folder);
}

}  // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    if (argc != 3) return 2;
    try {
        theme::apply(theme::Mode::Dark);
        fmt::print("{}\n", dumpJson(measure(argv[1], argv[2])));
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
