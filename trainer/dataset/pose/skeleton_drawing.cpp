#include "trainer/dataset/pose/skeleton_drawing.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numbers>

namespace reelsmith {
namespace {

using Rgb8 = std::array<uint8_t, 3>;

constexpr double degree = std::numbers::pi / 180;
constexpr int jointRadius = 4;  // also half the width of a limb
constexpr int faceRadius = 3;
constexpr double limbBrightness = 0.6;
constexpr std::array<std::array<size_t, 2>, 17> limbs{{{1, 2},
                                                       {1, 5},
                                                       {2, 3},
                                                       {3, 4},
                                                       {5, 6},
                                                       {6, 7},
                                                       {1, 8},
                                                       {8, 9},
                                                       {9, 10},
                                                       {1, 11},
                                                       {11, 12},
                                                       {12, 13},
                                                       {1, 0},
                                                       {0, 14},
                                                       {14, 16},
                                                       {0, 15},
                                                       {15, 17}}};

struct Pixel {
    int x;
    int y;
};

Pixel nearest(double x, double y) {
    return {static_cast<int>(std::lrint(x)), static_cast<int>(std::lrint(y))};
}

/// Fully saturated.
Rgb8 ofHue(double degrees, double brightness = 1) {
    const auto channel = [&](double peak) {
        const double level = std::clamp(2 - std::abs(std::remainder(degrees - peak, 360)) / 60, 0.0, 1.0);
        return static_cast<uint8_t>(std::lrint(255 * brightness * level));
    };
    return {channel(0), channel(120), channel(240)};
}

/// Paints whole pixels, with no antialiasing.
class Canvas {
public:
    explicit Canvas(Frames& frame) : frame_(&frame) {}

    void disc(Pixel centre, int radius, Rgb8 colour) const {
        for (int down = -radius; down <= radius; ++down) {
            const auto across = static_cast<int>(std::sqrt(radius * radius - down * down));
            row(centre.y + down, centre.x - across, centre.x + across, colour);
        }
    }

    /// With its outline. The corners are in pixels.
    void convex(std::span<const Keypoint> corners, Rgb8 colour) const {
        const auto [highest, lowest] = std::ranges::minmax(corners, {}, &Keypoint::y);
        const Pixel top = nearest(highest.x, highest.y);
        const Pixel bottom = nearest(lowest.x, lowest.y);
        std::vector<std::pair<int, int>> spans(bottom.y - top.y + 1, {INT_MAX, INT_MIN});
        for (Keypoint from = corners.back(); const Keypoint to : corners) {
            const Pixel extent = nearest(std::abs(to.x - from.x), std::abs(to.y - from.y));
            const int steps = std::max({extent.x, extent.y, 1});
            for (int i = 0; i <= steps; ++i) {
                const double share = static_cast<double>(i) / steps;
                const Pixel edge = nearest(std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share));
                auto& [left, right] = spans[edge.y - top.y];
                left = std::min(left, edge.x);
                right = std::max(right, edge.x);
            }
            from = to;
        }
        for (int y = top.y; const auto& [left, right] : spans) row(y++, left, right, colour);
    }

private:
    void row(int y, int left, int right, Rgb8 colour) const {
        if (y < 0 || y >= frame_->size.height) return;
        for (int x = std::max(left, 0); x <= std::min(right, frame_->size.width - 1); ++x)
            std::ranges::copy(colour, frame_->pixel(0, x, y));
    }

    Frames* frame_;
};

Keypoint inPixels(Keypoint point, Size size) {
    return {point.x * size.width, point.y * size.height};
}

Pixel truncated(Keypoint point) {
    return {static_cast<int>(point.x), static_cast<int>(point.y)};
}

/// An ellipse from joint to joint, with a corner at every degree. Its centre, length and tilt are truncated.
void drawLimb(const Canvas& canvas, Keypoint a, Keypoint b, Rgb8 colour) {
    static const auto circle = [] {
        std::array<Keypoint, 360> points;
        for (int i = 0; Keypoint& point : points) {
            const double angle = degree * i++;
            point = {std::cos(angle), std::sin(angle)};
        }
        return points;
    }();
    const Pixel centre = truncated({(a.x + b.x) / 2, (a.y + b.y) / 2});
    const double reach = std::trunc(std::hypot(a.x - b.x, a.y - b.y) / 2);
    const double tilt = std::trunc(std::atan2(a.y - b.y, a.x - b.x) / degree) * degree;
    const Keypoint axis{std::cos(tilt), std::sin(tilt)};
    std::array<Keypoint, circle.size()> corners;
    std::ranges::transform(circle, corners.begin(), [&](Keypoint unit) {
        const double along = reach * unit.x;
        const double across = jointRadius * unit.y;
        return Keypoint{std::rint(centre.x + along * axis.x - across * axis.y),
                        std::rint(centre.y + along * axis.y + across * axis.x)};
    });
    canvas.convex(corners, colour);
}

/// A line that reaches a pixel to each side, with round ends.
void drawBone(const Canvas& canvas, Pixel a, Pixel b, Rgb8 colour) {
    if (const double length = std::hypot(b.x - a.x, b.y - a.y); length > 0) {
        const double x = (a.y - b.y) / length;
        const double y = (b.x - a.x) / length;
        canvas.convex(
            std::array<Keypoint, 4>{
                {{a.x + x, a.y + y}, {b.x + x, b.y + y}, {b.x - x, b.y - y}, {a.x - x, a.y - y}}},
            colour);
    }
    for (const Pixel end : {a, b}) canvas.disc(end, 1, colour);
}

/// Draws a disc for each point of a hand or a face that lies past the first row and column, and returns
/// those.
std::vector<std::optional<Pixel>> drawPoints(const Canvas& canvas, const Pose::Points& points, Size size,
                                             int radius, Rgb8 colour) {
    std::vector<std::optional<Pixel>> drawn(points.size());
    for (size_t i = 0; i < points.size(); ++i) {
        const Pixel place = truncated(inPixels(points[i].value_or(Keypoint()), size));
        if (place.x <= 0 || place.y <= 0) continue;
        canvas.disc(place, radius, colour);
        drawn[i] = place;
    }
    return drawn;
}

void drawBodies(const Canvas& canvas, const std::vector<Pose::Points>& bodies, Size size) {
    for (int i = 0; const auto& [first, second] : limbs) {
        const Rgb8 colour = ofHue(20.0 * i++, limbBrightness);
        for (const Pose::Points& body : bodies) {
            const auto& a = body.at(first);
            const auto& b = body.at(second);
            if (a && b) drawLimb(canvas, inPixels(*a, size), inPixels(*b, size), colour);
        }
    }
    for (size_t i = 0; i < Pose::bodyPoints; ++i) {
        for (const Pose::Points& body : bodies) {
            if (const auto& joint = body.at(i))
                canvas.disc(truncated(inPixels(*joint, size)), jointRadius,
                            ofHue(20.0 * static_cast<double>(i)));
        }
    }
}

}  // namespace

Frames drawSkeleton(const Pose& pose, Size size, bool withFaces) {
    Frames frame(1, size);
    const Canvas canvas(frame);
    drawBodies(canvas, pose.bodies, size);
    for (const Pose::Points& hand : pose.hands) {
        const auto points = drawPoints(canvas, hand, size, jointRadius, {0, 0, 255});
        for (size_t bone = 0; bone + 1 < points.size(); ++bone) {
            const auto& from = points[bone % 4 == 0 ? 0 : bone];  // each finger has four, from the wrist
            const auto& to = points[bone + 1];
            if (from && to) drawBone(canvas, *from, *to, ofHue(18.0 * static_cast<double>(bone)));
        }
    }
    if (!withFaces) return frame;
    for (const Pose::Points& face : pose.faces) drawPoints(canvas, face, size, faceRadius, {255, 255, 255});
    return frame;
}

}  // namespace reelsmith
