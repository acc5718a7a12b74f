#pragma once

#include "trainer/media/decode/video_info.h"
#include "trainer/recipes/outpaint/pipeline.h"
#include "trainer/recipes/outpaint/spec/box.h"

namespace reelsmith::outpaint {

struct CanvasOptions {
    fs::path source;    ///< the clip to extend
    int maxFrames = 0;  ///< 0 is all
    int64_t frameStride = 1;
    double roundOverlap = 0;  ///< as a fraction of a tile
    double tileOverlap = 0;   ///< likewise
    int64_t tileBatchSize = 1;
    int featherPixels = 0;
    bool upstreamPositions = false;  ///< reproduces how Follow-Your-Canvas places and weights its tiles

    static CanvasOptions from(const Config& config);
};

/// Outpaints the user's clip onto a larger canvas, in rounds of overlapping tiles.
class Canvas {
public:
    /// Probes the clip, and keeps none of its frames. The arguments must outlive this. Throws ConfigError.
    Canvas(const Config& config, const Pipeline& pipeline, Log& log);

    /// Nothing for an image.
    std::optional<double> fps() const { return info_.fps > 0 ? std::optional(info_.fps) : std::nullopt; }

    /// Both embeddings are [T,D].
    Frames render(const Tensor& promptEmbeds, const Tensor& negativePromptEmbeds, Seed seed,
                  const PreviewContext& context) const;

private:
    /// Bytes [F,H,W,3] on the host, and where they lie on the canvas.
    struct KnownRegion {
        Tensor bytes;
        Box box;
    };
    /// A window of the latents, with its conditions.
    struct Tile {
        /// A view of its part of `latents` [F,h,w,C].
        Tensor crop(const Tensor& latents) const;

        int firstFrame;
        int frames;
        Box latentBox;
        WindowInputs inputs;
    };

    /// The scaled latents of `area`, which is grey outside `known`.
    Tensor encodeMasked(const KnownRegion& known, const Box& area, Device device) const;
    std::vector<Tile> makeTiles(const KnownRegion& known, const Box& area, WindowInputs shared,
                                const PreviewContext& context) const;
    /// The weighted mean of the tiles' predictions for `latents` [F,h,w,C].
    Tensor predictTiled(const std::vector<Tile>& tiles, const Tensor& latents, int64_t timestep,
                        const PreviewContext& context) const;
    /// Decodes the latents of `area`, pastes `known` over them, and crops to `target`.
    KnownRegion decodeAndPaste(const KnownRegion& known, const Tensor& latents, const Box& area,
                               const Box& target) const;

    const Config* config_;  // only to blame a setting
    const Pipeline* pipeline_;
    CanvasOptions options_;
    VideoInfo info_;
    int frames_ = 0;
    Box sourceBox_;
    Size tileSize_;
    int tileFrames_ = 0;
    std::vector<Box> rounds_;
};

}  // namespace reelsmith::outpaint
