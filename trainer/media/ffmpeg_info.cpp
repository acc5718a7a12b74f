#include "trainer/media/ffmpeg_info.h"

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

std::string ffmpegVersion() {
    return av_version_info();
}

bool canWriteMp4() {
    return avcodec_find_encoder_by_name("libx264") != nullptr;
}

}  // namespace reelsmith
