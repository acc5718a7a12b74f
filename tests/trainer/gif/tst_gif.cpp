#include "tests/support/testing.h"
#include "trainer/gif/gif_writer.h"

namespace tst_gif {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

std::string pixelsOf(const fs::path& file) {
    return ffmpeg("-i FILE -vsync passthrough -f rawvideo -pix_fmt rgb24 -", file);
}

double squaredError(const Frames& frames, const std::string& rgb) {
    if (frames.rgb.size() != rgb.size()) return INFINITY;
    double sum = 0;
    for (size_t i = 0; i < rgb.size(); ++i) sum += std::pow(frames.rgb[i] - static_cast<uint8_t>(rgb[i]), 2);
    return sum / static_cast<double>(rgb.size());
}

/// A bar that moves over a flat ground, and changes its colour.
Frames movingBar(int count, Size size) {
    Frames frames(count, size);
    std::ranges::fill(frames.rgb, 37);
    for (int index = 0; index < count; ++index) {
        for (int y = 0; y < size.height; ++y) frames.pixel(index, index % size.width, y)[index % 3] = 201;
    }
    return frames;
}

}  // namespace

class TestGif : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aClipOfFewColoursComesBackExactly() {
        const Scratch scratch;
        for (const Frames& frames : {movingBar(9, {33, 17}), movingBar(1, {1, 1}), Frames(3, {8, 8})}) {
            writeGif(scratch / "a.gif", frames, 10);
            QCOMPARE(squaredError(frames, pixelsOf(scratch / "a.gif")), 0.0);
        }
    }

    void thePaletteIsAsGoodAsThatOfFfmpeg() {
        const Scratch scratch;
        ffmpeg("-f lavfi -i mandelbrot=s=128x96:r=10 -frames:v 8 -c:v ffv1 -pix_fmt bgr0", scratch / "a.mkv");
        Frames frames(8, {128, 96});
        std::ranges::copy(pixelsOf(scratch / "a.mkv"), frames.rgb.begin());
        ffmpeg("-i a.mkv -vf split[a][b];[a]palettegen[p];[b][p]paletteuse", scratch / "theirs.gif");
        writeGif(scratch / "ours.gif", frames, 10);
        const double ours = squaredError(frames, pixelsOf(scratch / "ours.gif"));
        const double theirs = squaredError(frames, pixelsOf(scratch / "theirs.gif"));
        qInfo("mean squared error %.1f, and %.1f by palettegen", ours, theirs);
        QVERIFY(ours < 1.25 * theirs);
    }

    void stillAreasDoNotFlicker() {
        const Scratch scratch;
        Frames frames(2, {64, 64});
        for (int i = 0; i < 2 * 64 * 64; ++i) {  // more colours than a palette has
            const std::array rgb{i % 64 * 4, i / 64 % 64 * 4, 90};
            std::ranges::copy(rgb, frames.pixel(i / 4096, i % 64, i / 64 % 64));
        }
        std::fill_n(frames.pixel(1, 0, 0), 3 * 64, 200);
        writeGif(scratch / "a.gif", frames, 10);
        const std::string rgb = pixelsOf(scratch / "a.gif");
        const size_t rowBytes = size_t{3} * 64;
        QCOMPARE(rgb.size(), frames.rgb.size());
        QVERIFY(rgb.substr(0, rowBytes) != rgb.substr(64 * rowBytes, rowBytes));
        QVERIFY(rgb.substr(rowBytes, 63 * rowBytes) == rgb.substr(65 * rowBytes));
    }

    void keepsItsDuration_data() {
        QTest::addColumn<int>("fps");
        QTest::addColumn<int>("framesKept");
        QTest::newRow("12.5 hundredths a frame") << 8 << 8;
        QTest::newRow("film") << 24 << 24;
        QTest::newRow("too fast for a browser") << 120 << 50;
    }

    void keepsItsDuration() {
        QFETCH(int, fps);
        const Scratch scratch;
        writeGif(scratch / "a.gif", movingBar(fps, {16, 16}), fps);
        const Outcome probe = runProgram("ffprobe", {"-v", "error", "-show_entries", "packet=duration", "-of",
                                                     "csv=p=0", scratch / "a.gif"});
        const QStringList delays = QString::fromStdString(probe.out).split('\n', Qt::SkipEmptyParts);
        QTEST(static_cast<int>(delays.size()), "framesKept");
        int hundredths = 0;
        for (const QString& delay : delays) {
            QVERIFY(delay.toInt() >= 2);
            hundredths += delay.toInt();
        }
        QCOMPARE(hundredths, 100);
    }

    void aFolderThatIsNotThereIsNamed() {
        const Scratch scratch;
        try {
            writeGif(scratch / "gone/a.gif", movingBar(2, {4, 4}), 10);
            QFAIL("nothing thrown");
        } catch (const std::runtime_error& error) {
            VERIFY_CONTAINS(error.what(), "gone/a.gif: No such file or directory");
        }
    }
};

REGISTER_TEST(TestGif)

}  // namespace tst_gif

#include "tst_gif.moc"
