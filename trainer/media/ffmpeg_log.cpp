#include "trainer/media/ffmpeg_log.h"

#include <utility>

#include "trainer/media/ffmpeg.h"

namespace reelsmith::ffmpeg {
namespace {

thread_local const ErrorWatch* innermostWatch = nullptr;

void logCallback(void* context, int level, const char* /*format*/, va_list /*arguments*/) {
    if (level <= AV_LOG_ERROR) ErrorWatch::notify(context);
}

}  // namespace

void disableLogging() {
    // Some wrapped libraries print by themselves, at FFmpeg's level.
    [[maybe_unused]] static const bool once =
        (av_log_set_level(AV_LOG_QUIET), av_log_set_callback(logCallback), true);
}

ErrorWatch::ErrorWatch(const void* context, std::function<void()> onError)
    : context_(context), onError_(std::move(onError)), outer_(std::exchange(innermostWatch, this)) {}

ErrorWatch::~ErrorWatch() {
    innermostWatch = outer_;
}

void ErrorWatch::notify(const void* context) {
    for (const ErrorWatch* watch = innermostWatch; watch != nullptr; watch = watch->outer_) {
        if (watch->context_ == context) watch->onError_();
    }
}

}  // namespace reelsmith::ffmpeg
