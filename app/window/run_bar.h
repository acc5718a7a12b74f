#pragma once

#include <QFrame>

#include "app/core/session.h"

class QLabel;
class QToolButton;

namespace reelsmith {

class RunLocator;

/// Names what is open, and starts and controls its run from any page. Its actions() are those of the Run
/// menu.
class RunBar : public QFrame {
    Q_OBJECT
public:
    explicit RunBar(Session* session, QWidget* parent = nullptr);

private:
    void addButtons();
    void display();
    void send(Request request);
    void exportScript();

    Session* session_;
    Page page_ = Page::Start;
    QLabel* title_;
    QLabel* state_;
    RunLocator* locator_;
    QToolButton* locate_ = nullptr;
    QToolButton* start_ = nullptr;
    QToolButton* pause_ = nullptr;
    QToolButton* continue_ = nullptr;
    QToolButton* stop_ = nullptr;
    QToolButton* save_ = nullptr;
    QToolButton* sample_ = nullptr;
    QToolButton* export_ = nullptr;
};

}  // namespace reelsmith
