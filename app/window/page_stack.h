#pragma once

#include <QWidget>

#include <map>

#include "app/core/session.h"

class QStackedWidget;

namespace reelsmith {

/// The pages, each created when first shown, and the sidebar that switches them. Its actions() are those of
/// the View menu.
class PageStack : public QWidget {
    Q_OBJECT
public:
    explicit PageStack(Session* session, QWidget* parent = nullptr);

    /// "start", "data" and so on, in the order of Page.
    static QStringList names();
    Page current() const { return current_; }
    QWidget* currentWidget() const { return pages_.at(current_); }

private:
    void showPage(Page page);

    Session* session_;
    QStackedWidget* stack_;
    std::map<Page, QWidget*> pages_;
    Page current_ = Page::Start;
};

}  // namespace reelsmith
