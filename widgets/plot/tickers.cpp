#include "widgets/plot/tickers.h"

#include <qcustomplot.h>

namespace reelsmith {
namespace {

class RoundTicker : public QCPAxisTicker {
protected:
    /// 1, 2 or 5 times a power of ten.
    double getTickStep(const QCPRange& range) override {
        double magnitude = 1;
        const double mantissa = getMantissa(range.size() / tickCount(), &magnitude);
        return pickClosest(mantissa, {1, 2, 5, 10}) * magnitude;
    }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                         int /*precision*/) override {
        return formatMetric(tick, 5);
    }
};

class StepTicker : public RoundTicker {
protected:
    double getTickStep(const QCPRange& range) override {
        return step_ = std::max(1.0, RoundTicker::getTickStep(range));
    }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                         int /*precision*/) override {
        if (tick >= 1e6 && step_ >= 1e5) return QString::number(tick / 1e6) + "M";
        return tick >= 1e3 && step_ >= 1e3 ? QString::number(tick / 1e3, 'f', 0) + "k"
                                           : QString::number(tick, 'f', 0);
    }

private:
    double step_ = 1;
};

class LogTicker : public RoundTicker {
protected:
    QVector<double> createTickVector(double step, const QCPRange& range) override {
        const double decades = std::log10(range.upper / range.lower);
        if (!(decades > 1)) return RoundTicker::createTickVector(step, range);
        const QList<double> multiples = decades * 3 <= tickCount() + 2   ? QList<double>{1, 2, 5}
                                        : decades * 2 <= tickCount() + 2 ? QList<double>{1, 3}
                                                                         : QList<double>{1};
        const auto stride = static_cast<int>(std::ceil(decades / (tickCount() + 1)));
        QVector<double> ticks;
        for (auto power = static_cast<int>(std::floor(std::log10(range.lower)));
             std::pow(10, power) <= range.upper; power += stride) {
            for (const double multiple : multiples) ticks << multiple * std::pow(10, power);
        }
        return ticks;
    }
};

}  // namespace

QString formatMetric(double value, int digits) {
    const double size = std::abs(value);
    if (size >= std::pow(10, digits - 1) && size < 1e6) return QString::number(value, 'f', 0);
    if (size == 0 || (size >= 1e-3 && size < 1e6)) return QString::number(value, 'g', digits);
    const QStringList parts = QString::number(value, 'e', digits - 1).split('e');
    return QString("%1e%2").arg(parts.front().toDouble()).arg(parts.back().toInt());
}

QSharedPointer<QCPAxisTicker> stepTicker() {
    return QSharedPointer<StepTicker>::create();
}

QSharedPointer<QCPAxisTicker> valueTicker(bool logarithmic) {
    return logarithmic ? QSharedPointer<LogTicker>::create() : QSharedPointer<RoundTicker>::create();
}

}  // namespace reelsmith
