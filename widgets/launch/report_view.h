#pragma once

#include <QWidget>

#include "trainer/plan/check_report.h"

namespace reelsmith {

/// One report of `reelsmith check`: first what needs doing, then the figures.
class ReportView : public QWidget {
    Q_OBJECT
public:
    enum class Subject : uint8_t { ThisMachine, OtherGpus };

    explicit ReportView(const CheckReport& report, Subject subject = Subject::ThisMachine,
                        QWidget* parent = nullptr);

Q_SIGNALS:
    void problemActivated(const reelsmith::Problem& problem);
    void proposalAccepted();

private:
    QLayout* makeAdvice(const CheckReport& report);
    QWidget* makeProblem(const Problem& problem);
};

}  // namespace reelsmith
