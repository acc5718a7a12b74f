#include "app/pages/review/video_saver.h"

#include <QDir>

#include "app/core/dialogs.h"
#include "app/core/preferences.h"
#include "app/pages/review/video_export.h"
#include "trainer/run/previews.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr qsizetype maxRowLength = 24;
constexpr const char* lastSaved = "review/lastSaved";

/// Uses the folder and format of the last file saved.
fs::path suggestion(const PromptKey& prompt, const std::string& suffix) {
    const fs::path last = toPath(preferences::value(lastSaved, QDir::home().filePath("a.mp4")).toString());
    const std::string numbered = fs::path(previewFileName(0, prompt.text)).stem().string();
    const std::string words = numbered.size() > 3 ? numbered.substr(3) : "preview";
    return last.parent_path() / (words + "-" + suffix + last.extension().string());
}

}  // namespace

VideoSaver::VideoSaver(Navigator* navigator, QWidget* page)
    : QObject(page), navigator_(navigator), page_(page) {}

void VideoSaver::saveVideo(const PreviewTable& table, const PromptKey& prompt, int64_t step) {
    save(prompt, fmt::format("step-{}", step), [file = table.at(prompt, step).file](const fs::path& target) {
        video_export::saveVideo(file, target);
    });
}

void VideoSaver::saveRow(const PreviewTable& table, const PromptKey& prompt) {
    QList<video_export::Part> all;
    for (const int64_t step : table.steps()) {
        const std::string file = table.at(prompt, step).file;
        if (!file.empty()) all.append({file, tr("Step %L1").arg(step)});
    }
    QList<video_export::Part> parts = all.first(std::min(all.size(), maxRowLength));
    QString remark;
    if (all.size() > maxRowLength) {
        for (qsizetype i = 0; i < maxRowLength; ++i)
            parts[i] = all[i * (all.size() - 1) / (maxRowLength - 1)];
        remark = tr(", with %1 of the %2 steps").arg(maxRowLength).arg(all.size());
    }
    const QString title = promptLine(toQt(prompt.text));
    save(
        prompt, "steps", [=](const fs::path& target) { video_export::saveRow(parts, title, target); },
        remark);
}

void VideoSaver::saveWipe(const WipePane& wipe) {
    const PromptKey prompt = wipe.prompt();
    const auto part = [&](size_t side) {
        return video_export::Part{wipe.side(side)->source(prompt).file, wipe.side(side)->title()};
    };
    save(prompt, fmt::format("{}-against-{}", wipe.side(0)->step(), wipe.side(1)->step()),
         [left = part(0), right = part(1), divider = wipe.divider(), title = promptLine(toQt(prompt.text))](
             const fs::path& target) { video_export::saveWipe(left, right, divider, title, target); });
}

void VideoSaver::save(const PromptKey& prompt, const std::string& suffix,
                      std::function<void(const fs::path&)> write, const QString& remark) {
    const fs::path suggested = suggestion(prompt, suffix);
    QStringList formats{tr("MP4 video (*.mp4)"), tr("Animated GIF (*.gif)")};
    if (suggested.extension() == ".gif") std::ranges::reverse(formats);
    target_ = askSavePath(page_, tr("Save as MP4 or GIF"), suggested, formats.join(";;"));
    if (target_.empty()) return;
    navigator_->showMessage(tr("Saving %1…").arg(pathToQt(target_)));
    runInThreadPool(
        &writer_, this, [write = std::move(write), target = target_] { write(target); },
        [this, remark](const ErrorMessage& error) { report(error, remark); });
    Q_EMIT busyChanged();
}

void VideoSaver::report(const ErrorMessage& error, const QString& remark) {
    const QString target = pathToQt(std::exchange(target_, {}));
    error ? showError(page_, tr("The video was not saved"), *error)
          : preferences::setValue(lastSaved, target);
    navigator_->showMessage(error ? tr("%1 was not saved").arg(target)
                                  : tr("Saved %1%2").arg(target, remark));
    Q_EMIT busyChanged();
}

}  // namespace reelsmith
