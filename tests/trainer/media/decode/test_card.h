#pragma once

#include <QtEndian>

#include <array>

#include "tests/support/testing.h"
#include "trainer/media/decode/video_reader.h"

/// A picture of four flat quarters, and the means to store it and to check it.
namespace reelsmith::test_card {

using Rgb = std::array<int, 3>;
using Quarters = std::array<Rgb, 4>;  ///< row by row

inline constexpr Quarters card{{{200, 40, 40}, {40, 160, 60}, {50, 70, 200}, {224, 172, 140}}};

/// The card's quarters in another order.
inline Quarters arranged(const std::array<int, 4>& order) {
    return {card.at(order[0]), card.at(order[1]), card.at(order[2]), card.at(order[3])};
}

inline const Rgb& colourAt(const Quarters& quarters, Size size, int x, int y) {
    return quarters.at(2 * (2 * y / size.height) + 2 * x / size.width);
}

inline std::string ppm(const Quarters& quarters = card, Size size = {64, 64}) {
    std::string bytes = fmt::format("P6 {} {} 255\n", size.width, size.height);
    for (int i = 0; i < size.width * size.height; ++i) {
        for (const int value : colourAt(quarters, size, i % size.width, i / size.width))
            bytes += static_cast<char>(value);
    }
    return bytes;
}

inline Frames readWhole(const fs::path& file) {
    return readAllFrames(file, probeVideo(file));
}

/// The largest error in levels, an eighth of the sides from each quarter's edges.
inline int errorOf(const Frames& frames, const Quarters& expected = card, int frame = 0) {
    int worst = 0;
    for (int i = 0; i < 16; ++i) {
        const int x = frames.size.width * (2 * (i % 4) + 1) / 8;
        const int y = frames.size.height * (2 * (i / 4) + 1) / 8;
        for (int c = 0; c < 3; ++c)
            worst = std::max(
                worst, std::abs(frames.pixel(frame, x, y)[c] - colourAt(expected, frames.size, x, y).at(c)));
    }
    return worst;
}

inline std::string bytesOf(const fs::path& file) {
    QFile input(file);
    if (!input.open(QIODevice::ReadOnly)) throw std::runtime_error("cannot read " + file.string());
    return input.readAll().toStdString();
}

inline std::string bigEndianBytes(uint64_t value, int count = 4) {
    std::string bytes;
    while (count-- > 0) bytes += static_cast<char>(value >> (8 * count));
    return bytes;
}

/// Runs a shell command in `folder`.
inline void shell(const testing::Scratch& folder, const std::string& command) {
    const std::string quiet = R"(ffmpeg() { command ffmpeg -nostdin -v error -y "$@"; }; )";
    const testing::Outcome outcome = testing::runProgram("sh", {"-ec", quiet + command}, folder.path());
    if (outcome.status != 0) throw std::runtime_error(command + " failed: " + outcome.err);
}

/// Adds a box to the sample entry of an MP4 with one H.264 track, and its index at the end.
inline std::string withSampleEntryBox(std::string mp4, const std::string& type, const std::string& payload) {
    const std::string box = bigEndianBytes(8 + payload.size()) + type + payload;
    size_t at = mp4.rfind("moov");
    for (const char* parent : {"moov", "trak", "mdia", "minf", "stbl", "stsd", "avc1"}) {
        at = mp4.find(parent, at);
        mp4.replace(at - 4, 4, bigEndianBytes(qFromBigEndian<uint32_t>(&mp4[at - 4]) + box.size()));
    }
    return mp4.insert(mp4.find("avcC", at) - 4, box);
}

}  // namespace reelsmith::test_card
