#include "studio_playback.h"

#include <QEvent>
#include <QEventLoop>

#include <ctime>
#include <random>

#include "app/pages/review/video_cache.h"
#include "app/pages/watch/preview_panel.h"
#include "app/window/main_window.h"
#include "trainer/media/encode/mp4_writer.h"
#include "trainer/run/previews.h"
#include "widgets/video/step_grid.h"

namespace reelsmith {
namespace {

constexpr int fps = 24;
constexpr int prompts = 16;
constexpr int64_t steps = 6;
constexpr int measuredMs = 5000;

/// Moving ramps with some grain, so that there is something to decode.
Frames makeClip(int seed) {
    Frames frames(16, {256, 256});
    std::minstd_rand grain(seed + 1);
    for (size_t i = 0; i < frames.rgb.size(); ++i) {
        const size_t pixel = i / 3;
        const size_t ramp = pixel % 256 * (i % 3) + pixel / 256 + pixel / 65536 * 9 + size_t{16} * seed;
        frames.rgb[i] = static_cast<uint8_t>(ramp % 240 + grain() % 16);
    }
    return frames;
}

RunFolder makeRun(const fs::path& root) {
    RunFolder run(root);
    fs::create_directories(run.sample(0));
    std::vector<PreviewEntry> entries(prompts);
    for (int i = 0; i < prompts; ++i) {
        const std::string prompt = fmt::format("prompt {}", i);
        entries[i] = {run.sample(0) / previewFileName(i, prompt), prompt};
        writeMp4(entries[i].video, makeClip(i), fps);
    }
    writePreviewIndex(run.sample(0), entries);
    for (int64_t step = 1; step < steps; ++step) fs::copy(run.sample(0), run.sample(step));
    const StatusPublisher status(run, {.state = RunState::Finished, .step = steps, .totalSteps = steps});
    return run;
}

void spin(int milliseconds) {
    QEventLoop loop;
    QTimer::singleShot(milliseconds, Qt::PreciseTimer, &loop, &QEventLoop::quit);
    loop.exec();
}

/// Counts the paints of a widget that show another frame than the paint before.
class PaintCounter : public QObject {
public:
    PaintCounter(QWidget* canvas, const PlaybackClock* clock) : clock_(clock), last_(clock->frame()) {
        canvas->installEventFilter(this);
    }

    int painted = 0;
    qint64 spanNs = 0;  ///< from the first of those paints to the last

protected:
    bool eventFilter(QObject* /*canvas*/, QEvent* event) override {
        if (event->type() != QEvent::Paint || std::exchange(last_, clock_->frame()) == clock_->frame())
            return false;
        if (painted++ == 0) time_.start();
        spanNs = time_.nsecsElapsed();
        return false;
    }

private:
    const PlaybackClock* clock_;
    int last_;
    QElapsedTimer time_;
};

/// `playing` is how many videos `canvas` has, or 0 while some are still being decoded.
Json measure(QWidget* canvas, const PlaybackClock* clock, const std::function<qsizetype()>& playing) {
    for (int waited = 0; waited < 600 && playing() == 0; ++waited) spin(100);
    spin(500);
    PaintCounter counter(canvas, clock);
    const std::clock_t before = std::clock();
    spin(measuredMs);
    const double busyMs = 1000.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    // The span fixes the phase, and the length of the trial catches a stall at either end.
    const int due =
        std::max(qRound(static_cast<double>(counter.spanNs) * 1e-9 * fps) + 1, measuredMs * fps / 1000 - 1);
    return {{"videos", playing()},
            {"frames_due", due},
            {"frames_painted", counter.painted},
            {"frames_dropped", std::max(0, due - counter.painted)},
            {"percent_of_a_core", 100 * busyMs / measuredMs}};
}

qsizetype countIfWhole(const QList<Video>& videos) {
    return std::ranges::any_of(videos, [](const Video& video) { return video.frames.isEmpty(); })
               ? 0
               : videos.size();
}

}  // namespace

Json measurePlayback(const fs::path& scratch) {
    const RunFolder run = makeRun(scratch / "playback");
    MainWindow window;
    window.resize(1366, 740);
    window.show();
    window.session()->monitor()->watch(run);

    window.session()->navigator()->show(Page::Watch);
    auto* panel = window.findChild<PreviewPanel*>()->findChild<VideoGrid*>();
    const Json watch = measure(panel, panel->clock(), [&] { return countIfWhole(panel->videos()); });

    window.session()->navigator()->show(Page::Review);
    const auto* grid = window.findChild<StepGrid*>();
    const auto* cache = window.findChild<VideoCache*>();
    const Json review = measure(grid->viewport(), cache->parent()->findChild<PlaybackClock*>(),
                                [&] { return cache->isBusy() ? 0 : countIfWhole(grid->videos().values()); });
    return {{"watch", watch}, {"review", review}};
}

}  // namespace reelsmith
