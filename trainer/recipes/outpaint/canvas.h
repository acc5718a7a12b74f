#pragma once

#include "trainer/media/decode/video_info.h"
#include "trainer/recipes/outpaint/pipeline.h"
#include "trainer/recipes/outpaint/spec/box.h"

namespace reelsmith::outpaint {

/// The user's clip on a larger canvas, as the `sample` settings describe it.
class Canvas {
public:
    /// Reads through the clip once, and keeps none of it. Throws ConfigError.
    Canvas(const Config& config, const Pipeline& model, Log& log);

    /// Nothing for a picture.
    std::optional<double> rate() const { return info_.fps > 0 ? std::optional(info_.fps) : std::nullopt; }

    /// `text` and `negative` are [T,D].
    Frames render(const Tensor& text, const Tensor& negative, Seed seed, const PreviewContext& context) const;

private:
    /// Bytes [F,H,W,3] on the host, and where they lie on the canvas.
    struct Known {
        Tensor bytes;
        Box box;
    };
    /// A part of the latents [F,h,w,C], with what the model is told of it.
    struct Tile {
        Tensor in(const Tensor& latents) const;

        int firstFrame;
        int frames;
        Box latentBox;
        Pipeline::WindowInputs windows;
    };

    /// `known` on grey, as scaled latents of `area`.
    Tensor encodeOnGrey(const Known& known, const Box& area, Device device) const;
    std::vector<Tile> cutTiles(const Known& known, const Box& area, Pipeline::WindowInputs shared,
                               const PreviewContext& context) const;
    Tensor blendAnswers(const std::vector<Tile>& tiles, const Tensor& noisy, int64_t timestep,
                        const PreviewContext& context) const;
    /// The part `goal` of the latents of `area` as bytes, with `known` pasted on.
    Known decodeAround(const Known& known, const Tensor& latents, const Box& area, const Box& goal) const;

    const Config* config_;
    const Pipeline* model_;
    VideoInfo info_;
    int frames_ = 0;
    Box source_;
    Size tile_;
    int tileFrames_ = 0;
    std::vector<Box> rounds_;
};

}  // namespace reelsmith::outpaint
