#pragma once

#include <QImage>
#include <QtEndian>

#include "tests/support/testing.h"
#include "trainer/run/previews.h"
#include "trainer/run/run_folder.h"

namespace reelsmith::testing {

/// As the ffmpeg command decodes them, at the size that it finds.
inline QList<QImage> framesOf(const fs::path& file) {
    const std::string stream =
        ffmpeg("-i FILE -vsync passthrough -f image2pipe -c:v bmp -pix_fmt bgr24 -", file);
    QList<QImage> frames;
    for (size_t at = 0; at < stream.size();) {
        const auto length = qFromLittleEndian<uint32_t>(&stream[at + 2]);
        frames << QImage::fromData(QByteArrayView(&stream[at], length));
        at += length;
    }
    return frames;
}

/// Tells which frame of which preview a picture shows.
class KnownFrames {
public:
    /// Each frame is called "RUN/STEP/INDEX/FRAME", by the name of its run's folder.
    void add(const RunFolder& run) {
        for (const int64_t step : run.sampleSteps()) {
            for (int index = 0; const PreviewEntry& entry : readPreviewIndex(run.sample(step))) {
                const QString video =
                    QString("%1/%2/%3/").arg(run.root().filename().c_str()).arg(step).arg(index++);
                for (int frame = 0; const QImage& image : framesOf(entry.video))
                    known_[video + QString::number(frame++)] = reduced(image);
            }
        }
    }

    /// Looks only between the fractions `from` and `to` of the width, and not at the top, where labels lie.
    QString nameOf(const QImage& picture, double from = 0, double to = 1) const {
        const QImage small = reduced(picture);
        QMap<double, QString> byDistance;
        for (const auto& [name, frame] : known_) {
            double distance = 0;
            for (int y = 3; y < side; ++y) {
                for (int x = qRound(from * side); x < qRound(to * side); ++x) {
                    const QRgb a = small.pixel(x, y);
                    const QRgb b = frame.pixel(x, y);
                    distance += std::hypot(qRed(a) - qRed(b), qGreen(a) - qGreen(b), qBlue(a) - qBlue(b));
                }
            }
            byDistance[distance] = name;
        }
        return byDistance.first();
    }

private:
    static constexpr int side = 16;
    static QImage reduced(const QImage& image) {
        return image.scaled(side, side, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
    }

    std::map<QString, QImage> known_;
};

}  // namespace reelsmith::testing
