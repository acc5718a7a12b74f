#pragma once

#include <QWidget>

class QComboBox;

namespace reelsmith {

/// Selects what a check is for: this machine, or a number of hypothetical GPUs of one size.
class GpuSelector : public QWidget {
    Q_OBJECT
public:
    explicit GpuSelector(QWidget* parent = nullptr);

    bool isThisMachine() const;
    /// For `check --gpu`, such as "2x80GB"; empty for this machine.
    QString argument() const;

Q_SIGNALS:
    void changed();

private:
    QComboBox* count_;
    QComboBox* size_;
};

}  // namespace reelsmith
