#pragma once

#include <QSharedPointer>
#include <QString>

class QCPAxisTicker;

namespace reelsmith {

/// "0.135", "2.5e-4", "1204": at most `digits` significant digits, except for whole numbers below a million.
QString formatMetric(double value, int digits = 3);

/// Whole steps, as "250k" where that is exact.
QSharedPointer<QCPAxisTicker> stepTicker();
QSharedPointer<QCPAxisTicker> valueTicker(bool logarithmic);

}  // namespace reelsmith
