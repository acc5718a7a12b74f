#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/video_info.h"

namespace reelsmith {

/// What a container says of a track's geometry, and FFmpeg 5.1 does not report. Private to the media layer.
struct TrackGeometry {
    Size coded;  ///< the frames that the crop is meant for
    Size cropped;
    int left = 0;
    int top = 0;
    double sampleAspectRatio = 0;  ///< 0 if not given
    Orientation orientation;

    /// Whether there is a crop, and it lies within a frame of this size.
    bool crops(Size frame) const {
        return frame == coded && cropped != coded && left >= 0 && top >= 0 && cropped.width > 0 &&
               cropped.height > 0 && cropped.width <= coded.width - left &&
               cropped.height <= coded.height - top;
    }
};

/// From the `clap` and `pasp` boxes of the track at `index`.
TrackGeometry readMp4Geometry(const LocalFile& file, int index);

/// From PixelCrop, the display size and the projection of the track at `index` among the video tracks.
TrackGeometry readMatroskaGeometry(const LocalFile& file, int index);

}  // namespace reelsmith
