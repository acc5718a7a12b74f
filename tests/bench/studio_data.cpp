#include "studio_data.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QScrollBar>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "app/pages/data/captions/caption_history.h"
#include "app/pages/data/captions/caption_rule.h"
#include "app/pages/data/clip_model.h"
#include "app/pages/data/data_page.h"
#include "app/pages/data/thumbnails.h"
#include "app/window/main_window.h"
#include "own_memory.h"
#include "trainer/base/seed.h"
#include "trainer/media/encode/mp4_writer.h"
#include "widgets/data/clip_grid.h"

namespace reelsmith {
namespace {

constexpr int clipCount = 100'000;
constexpr int distinctClips = 10;
constexpr int framesPerScroll = 300;

/// Hard links to a few clips of 640×360. So a first scan decodes only those few, and each thumbnail is real
/// work.
fs::path makeDataset(const fs::path& folder) {
    fs::create_directories(folder / "clips");
    const auto name = [](int clip) { return fmt::format("clips/{:06}.mp4", clip); };
    std::string list = "path,caption\n";
    for (int clip = 0; clip < clipCount; ++clip) {
        list += fmt::format("{},\"take {} of a slow pan across coloured bands, in soft light\"\n", name(clip),
                            clip);
        if (clip >= distinctClips) {
            fs::create_hard_link(folder / name(clip % distinctClips), folder / name(clip));
            continue;
        }
        Frames frames(16, {640, 360});
        for (size_t i = 0; i < frames.rgb.size(); ++i)
            frames.rgb[i] = static_cast<uint8_t>(i / 3 % 641 * (i % 3 + clip) / 4);
        writeMp4(folder / name(clip), frames, 8);
    }
    writeAtomically(folder / "list.csv", list);
    writeAtomically(folder / "job.yaml",
                    "recipe: text2video\ndata: {path: list.csv, width: 448, height: 256}\n");
    return folder / "job.yaml";
}

double residentMegabytes() {
    return static_cast<double>(ownMemory("VmRSS:")) / 1e6;
}

/// The processor time of this thread, which other programs do not add to.
double threadMilliseconds() {
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

/// Runs the event loop until `done`.
double millisecondsFor(const std::function<void()>& start, const std::function<bool()>& done) {
    QElapsedTimer clock;
    clock.start();
    start();
    QTimer tick;
    tick.start(5);
    do {
        if (clock.hasExpired(300'000)) throw std::runtime_error("the Data page did not finish");
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    } while (!done());
    return static_cast<double>(clock.nsecsElapsed()) / 1e6;
}

/// The time to move and paint the grid, at 60 frames a second while thumbnails are being decoded.
Json scroll(ClipGrid& grid, const std::function<int(int frame)>& position) {
    std::vector<double> times(framesPerScroll);
    double busy = 0;
    for (int frame = 0; double& time : times) {
        busy -= threadMilliseconds();
        QElapsedTimer clock;
        clock.start();
        grid.verticalScrollBar()->setValue(position(frame++));
        grid.viewport()->repaint();
        time = static_cast<double>(clock.nsecsElapsed()) / 1e6;
        busy += threadMilliseconds();
        millisecondsFor([] {}, [&] { return clock.elapsed() >= 16; });
    }
    std::ranges::sort(times);
    return {{"median_ms", times[times.size() / 2]},
            {"p99_ms", times[times.size() * 99 / 100]},
            {"mean_cpu_ms", busy / framesPerScroll}};
}

}  // namespace

Json measureDataGrid(const fs::path& scratch) {
    const fs::path config = makeDataset(scratch / "data-grid");
    MainWindow window;
    window.resize(1366, 740);
    window.show();
    window.open(config);
    while (window.isOpening()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    Json result{{"clips", clipCount}, {"memory_before_mb", residentMegabytes()}};
    const auto holds = [&](int rows) { return window.findChild<ClipModel*>()->rowCount() == rows; };
    result["first_show_ms"] = millisecondsFor([&] { window.session()->navigator()->show(Page::Data); },
                                              [&] { return holds(clipCount); });

    auto& page = *window.findChild<DataPage*>();
    auto& grid = *page.findChild<ClipGrid*>();
    auto& thumbnails = *page.findChild<Thumbnails*>();
    result["fill_view_ms"] =
        millisecondsFor([&] { grid.viewport()->repaint(); }, [&] { return thumbnails.isIdle(); });
    result["wheel"] = scroll(grid, [](int frame) { return frame * 30; });
    result["drag"] = scroll(grid, [&](int frame) {
        return static_cast<int>(Seed(frame).randint(grid.verticalScrollBar()->maximum()));
    });
    result["thumbnails_decoded"] = thumbnails.decoded();
    result["memory_mb"] = residentMegabytes();

    const auto blocks = [&](const std::function<void()>& work) {
        return millisecondsFor(
            [&] {
                work();
                grid.viewport()->repaint();
            },
            [] { return true; });
    };
    result["resize_ms"] = blocks([&] {
        window.resize(1300, 740);
        grid.doItemsLayout();
    });
    result["select_all_ms"] = blocks([&] { grid.selectAll(); });
    result["wheel_all_selected"] = scroll(grid, [](int frame) { return frame * 30; });

    result["rescan_ms"] = millisecondsFor([&] { window.session()->draft()->set("data.frames", "8"); },
                                          [&] { return page.isIdle() && holds(clipCount); });
    auto& search = *page.findChild<QLineEdit*>("search");
    result["search_ms"] = millisecondsFor([&] { search.setText("take 99999"); }, [&] { return holds(1); });
    millisecondsFor([&] { search.clear(); }, [&] { return holds(clipCount); });
    auto& history = *page.findChild<CaptionHistory*>();
    const auto timeEdit = [&](const std::vector<int32_t>& clips, const QString& word) {
        const auto plan = [&](const CaptionStore& captionStore) {
            return CaptionRule::trigger(word, false).dryRun(captionStore, clips).changes;
        };
        const int before = history.stack()->index();
        const double time =
            millisecondsFor([&] { history.edit(word, plan); }, [&] { return !history.isBusy(); });
        if (history.stack()->index() == before) throw std::runtime_error("the captions were not saved");
        return time;
    };
    result["edit_one_ms"] = timeEdit({0}, "one");
    result["edit_all_ms"] = timeEdit(std::vector(page.findChild<ClipModel*>()->clips()), "all");
    return result;
}

}  // namespace reelsmith
