#pragma once

#include <QFrame>

#include "app/pages/data/data_request.h"

class QLabel;
class QLineEdit;
class QPlainTextEdit;
class QStackedWidget;
class QTableView;

namespace reelsmith {

class AsyncTask;
class EmptyState;

/// A searchable table of a recipe's prompts, above the full text of the current row.
class PromptBrowser : public QFrame {
    Q_OBJECT
public:
    /// `tools` go beside the search.
    explicit PromptBrowser(const QWidgetList& tools, QWidget* parent = nullptr);

    void setPrompts(const OpenPrompts& prompts);

private:
    class Model;

    void filter();
    void display(std::vector<int32_t> rows);
    void showRow(int row);

    std::shared_ptr<const PromptDataset> prompts_;
    AsyncTask* filterTask_;
    Model* model_;
    QLabel* title_;
    QLineEdit* search_;
    QStackedWidget* views_;
    QTableView* table_;
    EmptyState* emptyState_;
    QPlainTextEdit* fullText_;
    QPlainTextEdit* fullLaterText_;
    QLabel* warnings_;
    QLabel* counts_;
};

}  // namespace reelsmith
