#include "trainer/dataset/demo/demo_dancers.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "trainer/base/json.h"
#include "trainer/media/encode/mp4_writer.h"

namespace reelsmith {
namespace {

constexpr int stageSide = 96;
constexpr int danceFrames = 16;
constexpr double turn = 2 * std::numbers::pi;

using Rgb = std::array<double, 3>;
using Point = std::complex<double>;  // x and y, as fractions of the side
using Joints = std::array<Point, 18>;

/// In OpenPose's order. An elbow and a wrist follow each shoulder, and a knee and an ankle each hip.
enum Joint : uint8_t {
    Nose = 0,
    Neck = 1,
    RightShoulder = 2,
    LeftShoulder = 5,
    RightHip = 8,
    LeftHip = 11,
    RightEye = 14,
    RightEar = 16
};

/// Every joint angle oscillates at its own frequency.
Joints jointsAt(Seed seed, int frame) {
    const auto swing = [&](Seed own) {
        return std::sin(turn *
                        ((own / "phase").uniform() + (own / "pace").uniform(0.6, 1.4) * frame / danceFrames));
    };
    const auto towards = [](double angle) { return Point(std::sin(angle), std::cos(angle)); };  // 0 is down
    const Point pelvis(0.5 + 0.13 * swing(seed / "step"), 0.57);
    const Point up = -towards(0.2 * swing(seed / "lean"));
    Joints joints;
    joints[Neck] = pelvis + 0.23 * up;
    joints[Nose] = joints[Neck] + 0.17 * up;
    for (const int left : {0, 1}) {
        const double out = left == 1 ? 1 : -1;
        const auto limb = [&](size_t root, Point start, double length, double upper, double lower) {
            joints.at(root) = start;
            joints.at(root + 1) = start + length * towards(out * upper);
            joints.at(root + 2) = joints.at(root + 1) + length * towards(out * lower);
        };
        const Seed own = seed / left;
        const double arm = 1.45 + 0.7 * swing(own / "shoulder");
        const double leg = 0.5 + 0.35 * swing(own / "hip");
        limb(left == 1 ? LeftShoulder : RightShoulder, joints[Neck] + 0.06 * out, 0.135, arm,
             arm + 0.2 + 0.7 * swing(own / "elbow"));
        limb(left == 1 ? LeftHip : RightHip, pelvis + 0.045 * out, 0.17, leg,
             leg - 0.3 + 0.3 * swing(own / "knee"));
        joints.at(RightEye + left) = joints[Nose] + Point(0.035 * out, -0.04);
        joints.at(RightEar + left) = joints[Nose] + 0.08 * out;
    }
    return joints;
}

/// Everything within `radius` of the line from `a` to `b`.
void stroke(Frames& frames, int frame, Point a, Point b, double radius, const Rgb& colour) {
    const auto span = [&](double from, double to) {
        const auto pixel = [](double fraction) {
            return std::clamp(static_cast<int>(fraction * stageSide), 0, stageSide);
        };
        return std::pair(pixel(std::min(from, to) - radius - 0.02),
                         pixel(std::max(from, to) + radius + 0.02));
    };
    const auto [left, right] = span(a.real(), b.real());
    const auto [top, bottom] = span(a.imag(), b.imag());
    const Point along = b - a;
    for (int y = top; y < bottom; ++y) {
        for (int x = left; x < right; ++x) {
            const Point offset = Point(x + 0.5, y + 0.5) / double{stageSide} - a;
            const double fraction =
                (offset.real() * along.real() + offset.imag() * along.imag()) / (std::norm(along) + 1e-9);
            const double distance = std::sqrt(std::norm(offset - std::clamp(fraction, 0.0, 1.0) * along));
            const double cover = std::clamp((radius - distance) * stageSide + 0.5, 0.0, 1.0);
            uint8_t* pixel = frames.pixel(frame, x, y);
            for (size_t c = 0; c < 3; ++c)
                pixel[c] = static_cast<uint8_t>(std::lerp(pixel[c], colour.at(c), cover));
        }
    }
}

/// `fraction` goes once around the colour wheel.
Rgb vivid(double fraction) {
    const auto channel = [&](double peak) {
        return 60 + 180 * std::clamp(2 - 6 * std::abs(std::remainder(fraction - peak, 1)), 0.0, 1.0);
    };
    return {channel(0), channel(1 / 3.0), channel(2 / 3.0)};
}

/// The right and the left leg, the right and the left arm, the trunk and the head.
using Outfit = std::array<Rgb, 6>;

void paintFigure(Frames& frames, int frame, const Joints& joints, const Outfit& outfit) {
    for (size_t part = 0; const size_t root : {RightHip, LeftHip, RightShoulder, LeftShoulder}) {
        for (const size_t joint : {root, root + 1})
            stroke(frames, frame, joints.at(joint), joints.at(joint + 1), part < 2 ? 0.066 : 0.06,
                   outfit.at(part));
        ++part;
    }
    stroke(frames, frame, joints[Neck], (joints[RightHip] + joints[LeftHip]) / 2.0 - Point(0, 0.04), 0.088,
           outfit[4]);
    stroke(frames, frame, joints[Nose], joints[Nose], 0.1, outfit[5]);
}

Json asDwpose(const Joints& joints) {
    Json candidate;
    Json rows;
    for (const Point joint : joints) {
        rows.push_back(candidate.size());
        candidate.push_back({std::round(joint.real() * 1000) / 1000, std::round(joint.imag() * 1000) / 1000});
    }
    return {{"bodies", {{"candidate", candidate}, {"subset", Json::array({rows})}}},
            {"H", stageSide},
            {"W", stageSide}};
}

}  // namespace

void writeDancer(const fs::path& folder, const std::string& name, Seed seed) {
    constexpr std::array<uint8_t, 3> stageColour{22, 26, 38};  // the one that the demo's autoencoder knows
    const Rgb trousers = vivid((seed / "trousers").uniform());
    const Rgb shirt = vivid((seed / "shirt").uniform());
    const Outfit outfit{trousers, trousers, shirt, shirt, shirt, vivid((seed / "head").uniform())};
    const Outfit byPart{vivid(0.5), vivid(0.65), vivid(0.1), vivid(0.3), Rgb{170, 170, 170}, vivid(0.85)};

    Frames video(danceFrames, {stageSide, stageSide});
    Frames hands = video;
    Frames body = video;
    for (size_t i = 0; i < video.rgb.size(); ++i) video.rgb[i] = stageColour.at(i % 3);
    Json poses;
    for (int frame = 0; frame < danceFrames; ++frame) {
        const Joints joints = jointsAt(seed, frame);
        poses.push_back(asDwpose(joints));
        paintFigure(video, frame, joints, outfit);
        paintFigure(body, frame, joints, byPart);
        for (const size_t shoulder : {RightShoulder, LeftShoulder}) {
            const Point wrist = joints.at(shoulder + 2);
            stroke(hands, frame, wrist, wrist, 0.06, byPart.at(shoulder == RightShoulder ? 2 : 3));
        }
    }
    const auto place = [&](const char* kind, const char* extension) {
        fs::create_directories(folder / kind);
        return folder / kind / (name + extension);
    };
    writeMp4(place("video", ".mp4"), video, 8);
    writeMp4(place("hamer", ".mp4"), hands, 8);
    writeMp4(place("smpl", ".mp4"), body, 8);
    writeAtomically(place("dwpose", ".json"), dumpJson(poses) + "\n", Durability::Cached);
}

}  // namespace reelsmith
