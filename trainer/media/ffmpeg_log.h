#pragma once

#include <functional>

namespace reelsmith::ffmpeg {

/// Keeps FFmpeg's log from the terminal, where it would break up the progress bar.
void disableLogging();

/// While it lives, calls `onError` for each error that `context` logs on this thread. Some demuxers and
/// decoders carry on after damage, and report it in no other way. Private to the media layer.
class ErrorWatch {
public:
    ErrorWatch(const void* context, std::function<void()> onError);
    ErrorWatch(const ErrorWatch&) = delete;
    ErrorWatch& operator=(const ErrorWatch&) = delete;
    ~ErrorWatch();

    static void notify(const void* context);

private:
    const void* context_;
    std::function<void()> onError_;
    const ErrorWatch* outer_;
};

}  // namespace reelsmith::ffmpeg
