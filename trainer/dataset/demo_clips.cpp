#include "trainer/dataset/demo_clips.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "trainer/base/errors.h"
#include "trainer/base/parallel.h"
#include "trainer/base/seed.h"
#include "trainer/media/video_writer.h"

namespace reelsmith {
namespace {

// Runs refer to these clips by address, so a set never changes: a different one gets a new name.
constexpr int side = 64;
constexpr int frameCount = 8;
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

struct ClipSet {
    std::string_view address;
    std::array<Motion, 2> motions;
    size_t clips;
};
constexpr std::array sets{
    ClipSet{"demo://sliding-shapes", {{{"slides left", -1, 0}, {"slides right", 1, 0}}}, 2048},
    ClipSet{"demo://rising-and-falling-shapes", {{{"rises", 0, -1}, {"falls", 0, 1}}}, 128},
};

Frames draw(const Rgb& colour, bool round, const Motion& motion, Seed seed) {
    const double radius = (seed / "radius").between(9, 11);
    // The middle of the path: near the centre along it, and anywhere across it.
    const auto middle = [&](int direction, std::string_view axis) {
        const double room = direction == 0 ? 18 : 3;
        return side / 2.0 + (seed / axis).between(-room, room);
    };
    Frames frames(frameCount, {side, side});
    for (int frame = 0; frame < frameCount; ++frame) {
        const double travel = (frame - (frameCount - 1) / 2.0) * pixelsPerFrame;
        const double centreX = middle(motion.dx, "x") + motion.dx * travel;
        const double centreY = middle(motion.dy, "y") + motion.dy * travel;
        for (int y = 0; y < side; ++y) {
            for (int x = 0; x < side; ++x) {
                const double u = std::abs(x + 0.5 - centreX);
                const double v = std::abs(y + 0.5 - centreY);
                const double cover =
                    std::clamp(radius + 0.5 - (round ? std::sqrt(u * u + v * v) : std::max(u, v)), 0.0, 1.0);
                for (size_t c = 0; c < 3; ++c) {
                    frames.pixel(frame, x, y)[c] =
                        static_cast<uint8_t>(std::lerp(background.at(c), colour.at(c), cover));
                }
            }
        }
    }
    return frames;
}

void writeClip(const ClipSet& set, size_t index, const fs::path& folder) {
    const Colour& colour = colours.at(index % colours.size());
    const std::string_view shape = shapes.at(index / colours.size() % shapes.size());
    const Motion& motion = set.motions.at(index / colours.size() / shapes.size() % set.motions.size());
    const Seed seed = Seed() / set.address / static_cast<int64_t>(index);
    writeMp4(folder / fmt::format("{:04}.mp4", index), draw(colour.rgb, shape == "circle", motion, seed), 8);
    writeAtomically(folder / fmt::format("{:04}.txt", index),
                    fmt::format("a {} {} {}\n", colour.name, shape, motion.words), Durability::Cached);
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
