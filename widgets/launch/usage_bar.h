#pragma once

#include <QWidget>

#include "trainer/plan/check_report.h"

namespace reelsmith {

/// A stacked bar of memory or disk usage against the capacity.
class UsageBar : public QWidget {
    Q_OBJECT
public:
    explicit UsageBar(QWidget* parent = nullptr);

    /// Part i has theme::seriesColor(i). `available` is 0 if unknown, and is marked if the parts exceed it.
    void display(std::vector<Estimate::Part> parts, int64_t available);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::vector<Estimate::Part> parts_;
    int64_t available_ = 0;
};

}  // namespace reelsmith
