#include "trainer/dataset/demo/demo_clips.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "trainer/base/errors.h"
#include "trainer/base/parallel.h"
#include "trainer/base/seed.h"
#include "trainer/dataset/demo/demo_dancers.h"
#include "trainer/media/encode/mp4_writer.h"

namespace reelsmith {
namespace {

// Runs refer to these clips by address, so a set never changes: a different one gets a new name.
constexpr int demoSide = 64;
constexpr int demoFrames = 8;
constexpr double pixelsPerFrame = 5;

using Rgb = std::array<double, 3>;
constexpr Rgb background{22, 26, 38};

struct Colour {
    std::string_view name;
    Rgb rgb;
};
constexpr std::array colours{Colour{"red", {235, 70, 65}}, Colour{"green", {70, 205, 100}},
                             Colour{"blue", {70, 130, 245}}, Colour{"yellow", {245, 210, 65}}};
constexpr std::array<std::string_view, 2> shapes{"circle", "square"};

struct Motion {
    std::string_view words;
    int dx;
    int dy;
};

struct Figure {
    Rgb colour;
    bool round;
    double radius;
    double x;
    double y;
    bool hollow = false;
};

Frames blankClip(int clipSide = demoSide, int length = demoFrames) {
    Frames frames(length, {clipSide, clipSide});
    for (size_t i = 0; i < frames.rgb.size(); ++i) frames.rgb[i] = static_cast<uint8_t>(background.at(i % 3));
    return frames;
}

void paint(Frames& frames, int frame, const Figure& figure) {
    for (int y = 0; y < frames.size.height; ++y) {
        for (int x = 0; x < frames.size.width; ++x) {
            const double u = std::abs(x + 0.5 - figure.x);
            const double v = std::abs(y + 0.5 - figure.y);
            const double distance = figure.round ? std::sqrt(u * u + v * v) : std::max(u, v);
            const auto within = [&](double radius) { return std::clamp(radius + 0.5 - distance, 0.0, 1.0); };
            const double cover = within(figure.radius) - (figure.hollow ? within(figure.radius / 2) : 0);
            uint8_t* pixel = frames.pixel(frame, x, y);
            for (size_t c = 0; c < 3; ++c)
                pixel[c] = static_cast<uint8_t>(std::lerp(pixel[c], figure.colour.at(c), cover));
        }
    }
}

struct Drawing {
    Frames frames;
    std::string caption;
};

/// Goes through every colour, shape and motion in turn.
Drawing movingShape(size_t index, Seed seed, const std::array<Motion, 2>& motions) {
    const Colour& colour = colours.at(index % colours.size());
    const std::string_view shape = shapes.at(index / colours.size() % shapes.size());
    const Motion& motion = motions.at(index / colours.size() / shapes.size() % motions.size());
    // The middle of the path: near the centre along it, and anywhere across it.
    const auto middle = [&](int direction, std::string_view axis) {
        const double room = direction == 0 ? 18 : 3;
        return demoSide / 2.0 + (seed / axis).uniform(-room, room);
    };
    Frames frames = blankClip();
    for (int frame = 0; frame < demoFrames; ++frame) {
        const double travel = (frame - (demoFrames - 1) / 2.0) * pixelsPerFrame;
        paint(frames, frame,
              {colour.rgb, shape == "circle", (seed / "radius").uniform(9, 11),
               middle(motion.dx, "x") + motion.dx * travel, middle(motion.dy, "y") + motion.dy * travel});
    }
    return {std::move(frames), fmt::format("a {} {} {}", colour.name, shape, motion.words)};
}

Drawing sliding(size_t index, Seed seed) {
    return movingShape(index, seed, {{{"slides left", -1, 0}, {"slides right", 1, 0}}});
}

Drawing falling(size_t index, Seed seed) {
    return movingShape(index, seed, {{{"falls", 0, 1}, {"drops", 0, 1}}});
}

/// For the autoencoder. Shown only four colours, it lines them up along one latent channel, where guidance
/// turns one into another.
Drawing scattered(size_t /*index*/, Seed seed) {
    Frames frames = blankClip();
    for (int frame = 0; frame < demoFrames; ++frame) {
        for (int64_t i = 0; i <= (seed / frame).randint(3); ++i) {
            const auto draw = [&](std::string_view what, double low, double high) {
                return (seed / frame / i / what).uniform(low, high);
            };
            paint(frames, frame,
                  {{draw("r", 40, 255), draw("g", 40, 255), draw("b", 40, 255)},
                   draw("shape", 0, 1) < 0.5,
                   draw("radius", 8, 12),
                   draw("x", 8, 56),
                   draw("y", 8, 56)});
        }
    }
    return {std::move(frames), "scattered shapes"};
}

/// For outpainting. The middle quarter of the picture cuts through every shape, so it tells what lies
/// outside.
Drawing circling(size_t index, Seed seed) {
    constexpr double turn = 2 * std::numbers::pi;
    constexpr int figures = 5;
    const std::string_view shape = shapes.at(index % shapes.size());
    const double orbit = (seed / "orbit").uniform(33, 37);
    const double speed = turn / 60 * ((seed / "way").randint(2) == 0 ? 1 : -1);
    Frames frames = blankClip(2 * demoSide);
    for (int frame = 0; frame < demoFrames; ++frame) {
        for (int i = 0; i < figures; ++i) {
            const double angle = turn * ((seed / "phase").uniform() + 1.0 * i / figures) + speed * frame;
            paint(frames, frame,
                  {colours.at((seed / i).randint(std::ssize(colours))).rgb, shape == "circle",
                   shape == "circle" ? 14.0 : 12.0, demoSide + orbit * std::cos(angle),
                   demoSide + orbit * std::sin(angle)});
        }
    }
    return {std::move(frames), fmt::format("a ring of {}s", shape)};
}

/// For masked autoencoding. Every patch has a slope to predict, and since the rings' phases are random, its
/// place alone says nothing of that.
Drawing rippling(size_t /*index*/, Seed seed) {
    constexpr double turn = 2 * std::numbers::pi;
    const double centreX = (seed / "x").uniform(0, demoSide);
    const double centreY = (seed / "y").uniform(0, demoSide);
    const double wavelength = (seed / "wavelength").uniform(28, 48);
    Frames frames(demoFrames, {demoSide, demoSide});
    for (int64_t c = 0; c < 3; ++c) {
        const double phase = (seed / "phase").uniform() + (seed / c).uniform(0, 0.3);
        const double middle = (seed / "middle" / c).uniform(90, 165);
        for (int place = 0; place < demoSide * demoSide; ++place) {
            const int x = place % demoSide;
            const int y = place / demoSide;
            const double rings = std::hypot(x - centreX, y - centreY) / wavelength;
            for (int frame = 0; frame < demoFrames; ++frame)
                frames.pixel(frame, x, y)[c] =
                    static_cast<uint8_t>(middle + 80 * std::sin(turn * (rings + phase - frame / 24.0)));
        }
    }
    return {std::move(frames), "ripples"};
}

// For the video autoencoder and its transformers, which take 4n+1 frames.
constexpr int glideFrames = 13;
constexpr double glidePerFrame = 3;

Drawing glider(size_t index, Seed seed, std::string_view shape, const Motion& motion) {
    const Colour& colour = colours.at(index % colours.size());
    const auto middle = [&](int direction, std::string_view axis) {
        const double room = direction == 0 ? 16 : 2;
        return demoSide / 2.0 + (seed / axis).uniform(-room, room);
    };
    Frames frames = blankClip(demoSide, glideFrames);
    for (int frame = 0; frame < glideFrames; ++frame) {
        const double travel = (frame - (glideFrames - 1) / 2.0) * glidePerFrame;
        paint(frames, frame,
              {colour.rgb, shape != "square", shape == "square" ? 10.0 : 11.0,
               middle(motion.dx, "x") + motion.dx * travel, middle(motion.dy, "y") + motion.dy * travel,
               shape == "ring"});
    }
    return {std::move(frames), fmt::format("a {} {} {}", colour.name, shape, motion.words)};
}

constexpr Motion drop{"drops", 0, 1};

Motion slideOf(size_t index) {
    return index / colours.size() % 2 == 0 ? Motion{"slides left", -1, 0} : Motion{"slides right", 1, 0};
}

std::string_view gliderShapeOf(size_t index) {
    return shapes.at(index / colours.size() / 2 % shapes.size());
}

Drawing glidingShape(size_t index, Seed seed) {
    return glider(index, seed, gliderShapeOf(index), slideOf(index));
}

Drawing glidingRing(size_t index, Seed seed) {
    return glider(index, seed, "ring", slideOf(index));
}

/// For image-to-video. The caption leaves the colour to the picture.
Drawing droppingShape(size_t index, Seed seed) {
    return {glider(index, seed, gliderShapeOf(index), drop).frames,
            fmt::format("a {} drops", gliderShapeOf(index))};
}

Drawing droppingRing(size_t index, Seed seed) {
    return glider(index, seed, "ring", drop);
}

/// For that autoencoder: shapes and rings of any colour that cross a picture of `ClipSide`, and with
/// `AlsoDrop` may go down it.
template <int ClipSide, bool AlsoDrop = false>
Drawing passing(size_t /*index*/, Seed seed) {
    Frames frames = blankClip(ClipSide, glideFrames);
    for (int64_t i = 0; i < ClipSide / 32; ++i) {
        const auto draw = [&](std::string_view what, double low, double high) {
            return (seed / i / what).uniform(low, high);
        };
        const Rgb near = colours.at((seed / i).randint(std::ssize(colours))).rgb;
        const Rgb colour = draw("usual", 0, 1) < 0.6
                               ? near
                               : Rgb{draw("r", 40, 255), draw("g", 40, 255), draw("b", 40, 255)};
        const double kind = draw("shape", 0, 3);
        const double speed = draw("way", 0, 1) < 0.5 ? -glidePerFrame : glidePerFrame;
        const bool drops = AlsoDrop && draw("drops", 0, 1) < 0.6;
        for (int frame = 0; frame < glideFrames; ++frame) {
            paint(frames, frame,
                  {colour, kind > 1, draw("radius", 9.5, 11.5),
                   draw("x", 6, ClipSide - 6) + (drops ? 0 : speed) * (frame - 6),
                   draw("y", 6, ClipSide - 6) + (drops ? glidePerFrame : 0) * (frame - 6), kind > 2});
        }
    }
    return {std::move(frames), "passing shapes"};
}

struct ClipSet {
    std::string_view address;
    Drawing (*draw)(size_t index, Seed seed);  ///< null for dancers, which have controls and no captions
    size_t clips;
};
constexpr std::array sets{ClipSet{"demo://scattered-shapes", scattered, 1024},
                          ClipSet{"demo://sliding-shapes", sliding, 2048},
                          ClipSet{"demo://few-sliding-shapes", sliding, 256},
                          ClipSet{"demo://falling-shapes", falling, 128},
                          ClipSet{"demo://circling-shapes", circling, 256},
                          ClipSet{"demo://ripples", rippling, 512},
                          ClipSet{"demo://gliding-shapes", glidingShape, 512},
                          ClipSet{"demo://gliding-rings", glidingRing, 8},
                          ClipSet{"demo://dropping-shapes", droppingShape, 48},
                          ClipSet{"demo://dropping-rings", droppingRing, 16},
                          ClipSet{"demo://small-passing-shapes", passing<demoSide / 2>, 1024},
                          ClipSet{"demo://passing-shapes", passing<demoSide>, 256},
                          ClipSet{"demo://crossing-shapes", passing<demoSide, true>, 512},
                          ClipSet{"demo://dancers", nullptr, 160},
                          ClipSet{"demo://other-dancers", nullptr, 8}};

void writeClip(const ClipSet& set, size_t index, const fs::path& folder) {
    const Seed seed = Seed() / set.address / static_cast<int64_t>(index);
    if (set.draw == nullptr) return writeDancer(folder, fmt::format("{:04}", index), seed);
    const auto [frames, caption] = set.draw(index, seed);
    writeMp4(folder / fmt::format("{:04}.mp4", index), frames, 8);
    writeAtomically(folder / fmt::format("{:04}.txt", index), caption + "\n", Durability::Cached);
}

}  // namespace

fs::path demoClips(const std::string& address) {
    std::vector<std::string_view> known;
    for (const ClipSet& set : sets) {
        known.push_back(set.address);
        if (set.address != address) continue;
        fs::path folder = cacheFolder() / "demo" / fs::path(address).filename();
        if (!fs::exists(folder) || fs::is_empty(folder)) {
            publishFolder(folder, [&](const fs::path& partial) {
                forEachInParallel(set.clips, [&](size_t index) { writeClip(set, index, partial); });
            });
        }
        return folder;
    }
    throw BadInput("{} is neither a local path nor one of {}", address, fmt::join(known, ", "));
}

}  // namespace reelsmith
