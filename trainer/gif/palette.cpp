#include "trainer/gif/palette.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace reelsmith {
namespace {

using Colour = Palette::Colour;

constexpr size_t cubeCells = size_t{64} * 64 * 64;

size_t cellOf(const Colour& colour) {
    return ((colour[0] >> 2) << 12) | ((colour[1] >> 2) << 6) | (colour[2] >> 2);
}

/// Some pixels, added up.
struct Tally {
    double count = 0;
    std::array<double, 3> sum{};

    double mean(size_t channel) const { return sum[channel] / count; }
    void add(const Tally& other) {
        count += other.count;
        for (size_t c = 0; c < 3; ++c) sum[c] += other.sum[c];
    }
};

std::vector<Tally> occupiedCells(const Frames& frames) {
    std::vector<Tally> cells(cubeCells);
    for (size_t i = 0; i < frames.rgb.size(); i += 3) {
        const Colour pixel{frames.rgb[i], frames.rgb[i + 1], frames.rgb[i + 2]};
        cells[cellOf(pixel)].add({1, {1.0 * pixel[0], 1.0 * pixel[1], 1.0 * pixel[2]}});
    }
    std::erase_if(cells, [](const Tally& cell) { return cell.count == 0; });
    return cells;
}

/// The cells that one entry stands for.
struct Group {
    explicit Group(std::span<Tally> members) : cells(members) {
        for (const Tally& cell : cells) total.add(cell);
        for (size_t c = 0; c < 3; ++c) {
            double squares = 0;
            for (const Tally& cell : cells) squares += cell.count * std::pow(cell.mean(c) - total.mean(c), 2);
            if (squares <= error) continue;
            error = squares;
            widest = c;
        }
    }

    std::span<Tally> cells;
    Tally total;
    size_t widest = 0;  ///< the channel in which the cells differ most
    double error = 0;   ///< squared, in that channel
};

int dot(const Colour& a, const Colour& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Colour difference(const Colour& a, const Colour& b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

}  // namespace

Palette::Palette(const Frames& frames, size_t most) : nearest_(cubeCells, -1) {
    std::vector<Tally> cells = occupiedCells(frames);
    std::vector<Group> groups{Group(cells)};
    while (groups.size() < most) {
        const auto worst = std::ranges::max_element(groups, {}, &Group::error);
        const Group whole = *worst;
        if (whole.error < 1) break;  // every cell has an entry of its own
        const auto upper = std::ranges::partition(whole.cells, [&](const Tally& cell) {
            return cell.mean(whole.widest) < whole.total.mean(whole.widest);
        });
        *worst = Group(whole.cells.first(whole.cells.size() - upper.size()));
        groups.emplace_back(whole.cells.last(upper.size()));
    }
    colours_.resize(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
        for (size_t c = 0; c < 3; ++c)
            colours_[i][c] = static_cast<int>(std::lround(groups[i].total.mean(c)));
    }
    // A flat colour must find its own entry, whichever pixel of its cell asks first.
    for (size_t i = 0; i < colours_.size(); ++i) nearest_[cellOf(colours_[i])] = static_cast<int16_t>(i);
}

uint8_t Palette::nearest(const Colour& colour) {
    int16_t& known = nearest_[cellOf(colour)];
    if (known < 0) {
        const auto distance = [&](const Colour& entry) {
            return dot(difference(entry, colour), difference(entry, colour));
        };
        known = static_cast<int16_t>(std::ranges::min_element(colours_, {}, distance) - colours_.begin());
    }
    return static_cast<uint8_t>(known);
}

uint8_t Palette::indexOf(const uint8_t* rgb, int x, int y) {
    const Colour pixel{rgb[0], rgb[1], rgb[2]};
    const uint8_t first = nearest(pixel);
    const Colour miss = difference(pixel, colours_[first]);
    Colour beyond{};
    for (size_t c = 0; c < 3; ++c) beyond[c] = std::clamp(pixel[c] + 2 * miss[c], 0, 255);
    const uint8_t second = nearest(beyond);

    // The second entry gets as many of each 16 pixels as the colour lies along the way to it.
    static constexpr std::array bayer{0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5};
    const Colour way = difference(colours_[second], colours_[first]);
    return 32 * dot(miss, way) > (2 * bayer[y % 4 * 4 + x % 4] + 1) * dot(way, way) ? second : first;
}

}  // namespace reelsmith
