#pragma once

#include <QWidget>

#include "trainer/config/problem.h"
#include "trainer/jobs/scripts/job_options.h"

class QLabel;
class QTabBar;

namespace reelsmith {

/// A tab for each kind of job script, and a field for each of its options. An editor's object name is "job."
/// and its option's key. Hidden fields keep their text.
class JobForm : public QWidget {
    Q_OBJECT
public:
    explicit JobForm(QWidget* parent = nullptr);

    JobEntries entries() const;
    /// Does not emit edited().
    void setEntries(const JobEntries& entries);

    /// Shows each problem at its field, and returns those that have none.
    std::vector<Problem> showProblems(const std::vector<Problem>& problems);

Q_SIGNALS:
    void edited();

private:
    struct Field {
        const JobOption* option;
        QWidget* container;
        QWidget* editor;
        QLabel* error;
    };

    Field makeField(const JobOption& option);
    void showFieldsOfKind();

    QTabBar* kinds_;
    QLabel* summary_;
    std::vector<Field> fields_;
};

}  // namespace reelsmith
