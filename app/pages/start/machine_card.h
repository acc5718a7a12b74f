#pragma once

#include <QFrame>

#include "app/core/machine.h"

namespace reelsmith {

/// This machine's devices, with the memory that is free on each.
class MachineCard : public QFrame {
    Q_OBJECT
public:
    explicit MachineCard(const Machine* machine, QWidget* parent = nullptr);

private:
    void display();

    const Machine* machine_;
    QWidget* body_ = nullptr;
};

}  // namespace reelsmith
