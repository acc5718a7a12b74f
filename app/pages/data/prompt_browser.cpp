#include "app/pages/data/prompt_browser.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QStackedWidget>
#include <QTableView>

#include "app/core/async/async_task.h"
#include "app/pages/data/clip_filter.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

enum Column : uint8_t { Location, First, Later };
/// More than any column shows. Laying out the rest would only slow the scrolling.
constexpr size_t maxCellBytes = 1000;

std::vector<int32_t> findPrompts(const PromptDataset& prompts, const QString& query,
                                 const std::stop_token& stop) {
    const QStringList words = wordsToFind(query);
    std::vector<int32_t> rows;
    for (int32_t i = 0; i < prompts.size() && !stop.stop_requested(); ++i) {
        if (words.isEmpty() || hasAll(words, toQt(prompts.prompt(i)),
                                      prompts.hasLaterPrompts() ? toQt(prompts.laterPrompt(i)) : QString()))
            rows.push_back(i);
    }
    return rows;
}

QPlainTextEdit* makeTextView(const char* name, const QString& purpose) {
    auto* reader = new QPlainTextEdit;
    reader->setObjectName(name);
    reader->setAccessibleName(purpose);
    reader->setReadOnly(true);
    reader->setFixedHeight(112);
    return reader;
}

}  // namespace

class PromptBrowser::Model : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    void reset(std::shared_ptr<const PromptDataset> prompts, std::vector<int32_t> rows) {
        beginResetModel();
        prompts_ = std::move(prompts);
        rows_ = std::move(rows);
        endResetModel();
    }

    int32_t promptAt(int row) const { return rows_.at(row); }

    /// A list's line, or a shard's entry.
    QString locationOf(int64_t prompt) const {
        return prompts_->firstFrameShape() ? toQt(prompts_->name(prompt)) : QString::number(prompt + 1);
    }

    int rowCount(const QModelIndex& parent = {}) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }

    int columnCount(const QModelIndex& parent = {}) const override {
        if (parent.isValid() || !prompts_) return 0;
        return 1 + (prompts_->hasLaterPrompts() ? Later : First);
    }

    QVariant headerData(int column, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || role != Qt::DisplayRole || !prompts_) return {};
        if (column == Location)
            return prompts_->firstFrameShape() ? PromptBrowser::tr("Entry") : PromptBrowser::tr("Line");
        return column == First ? PromptBrowser::tr("Prompt") : PromptBrowser::tr("Later prompt");
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const int32_t prompt = promptAt(index.row());
        const std::string& text =
            index.column() == Later ? prompts_->laterPrompt(prompt) : prompts_->prompt(prompt);
        if (role == Qt::ForegroundRole && (index.column() == Location || text.empty())) return theme::muted();
        if (role != Qt::DisplayRole) return {};
        if (index.column() == Location) return locationOf(prompt);
        return text.empty() ? PromptBrowser::tr("(blank)") : toQt(text.substr(0, maxCellBytes)).simplified();
    }

private:
    std::shared_ptr<const PromptDataset> prompts_;
    std::vector<int32_t> rows_;
};

PromptBrowser::PromptBrowser(const QWidgetList& tools, QWidget* parent)
    : QFrame(parent),
      filterTask_(new AsyncTask(this)),
      model_(new Model(this)),
      title_(theme::label({}, "heading")),
      search_(theme::searchField(tr("Search prompts"), tr("Search prompts"))),
      views_(new QStackedWidget),
      table_(new QTableView),
      emptyState_(new EmptyState(theme::Glyph::Search, tr("Nothing matches"),
                                 tr("Every word must be in a row's prompts."))),
      fullText_(makeTextView("wholePrompt", tr("The whole prompt"))),
      fullLaterText_(makeTextView("wholeLaterPrompt", tr("The whole later prompt"))),
      warnings_(theme::wrappedLabel({}, "warning")),
      counts_(theme::label({}, "help")) {
    title_->setMaximumWidth(360);
    search_->addAction(theme::icon(theme::Glyph::Search, theme::muted), QLineEdit::LeadingPosition);
    counts_->setObjectName("promptCounts");
    table_->setAccessibleName(tr("Prompts"));
    table_->setModel(model_);
    table_->setShowGrid(false);
    table_->setWordWrap(false);
    table_->setTabKeyNavigation(false);
    table_->setSelectionBehavior(QAbstractItemView::SelectRows);
    table_->setSelectionMode(QAbstractItemView::SingleSelection);
    table_->verticalHeader()->hide();
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 12);
    table_->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    table_->horizontalHeader()->setHighlightSections(false);
    table_->horizontalHeader()->setSectionsClickable(false);
    views_->addWidget(table_);
    views_->addWidget(emptyState_);

    auto* header = new QHBoxLayout;
    header->addWidget(title_);
    header->addSpacing(theme::gap);
    header->addWidget(search_, 1);
    for (QWidget* tool : tools) header->addWidget(tool);
    auto* readers = new QHBoxLayout;
    readers->addWidget(fullText_);
    readers->addWidget(fullLaterText_);
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->addWidget(views_, 1);
    layout->addLayout(readers);
    layout->addWidget(warnings_);
    layout->addWidget(counts_);

    connect(search_, &QLineEdit::textChanged, this, &PromptBrowser::filter);
    connect(search_, &QLineEdit::returnPressed, this, [this] { table_->setFocus(); });
    connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& index) { showRow(index.row()); });
}

void PromptBrowser::setPrompts(const OpenPrompts& prompts) {
    prompts_ = prompts.set;
    title_->setText(pathToQt(fs::path(prompts.path).filename()));
    title_->setToolTip(theme::plainToolTip(toQt(prompts.path)));
    warnings_->setText(prompts.warnings.join(' '));
    warnings_->setHidden(prompts.warnings.isEmpty());
    fullLaterText_->setVisible(prompts_->hasLaterPrompts());
    model_->reset(prompts_, {});
    showRow(-1);
    counts_->clear();
    QHeaderView* header = table_->horizontalHeader();
    header->setSectionResizeMode(QHeaderView::Stretch);
    header->setSectionResizeMode(Location, QHeaderView::Interactive);
    header->resizeSection(Location,
                          40 + fontMetrics().horizontalAdvance(model_->locationOf(prompts_->size() - 1)));
    filter();
}

void PromptBrowser::filter() {
    if (!prompts_) return;
    filterTask_->run([prompts = prompts_, query = search_->text()](
                         const std::stop_token& stop) { return findPrompts(*prompts, query, stop); },
                     [this](std::vector<int32_t> rows) { display(std::move(rows)); },
                     [this](const QString& reason) { counts_->setText(reason); });
}

void PromptBrowser::display(std::vector<int32_t> rows) {
    QString text = toQt(pluralize(prompts_->size(), "prompt"));
    if (std::ssize(rows) < prompts_->size())
        text = tr("%1 of %2").arg(toQt(formatCount(std::ssize(rows))), text);
    if (prompts_->hasLaterPrompts()) text += tr(", each with a later one");
    if (const auto shape = prompts_->firstFrameShape()) {
        text += tr(". Each starts from a latent frame of %1×%2, with %3.")
                    .arg(shape->width)
                    .arg(shape->height)
                    .arg(toQt(pluralize(shape->channels, "channel")));
    }
    counts_->setText(text);
    views_->setCurrentWidget(rows.empty() ? static_cast<QWidget*>(emptyState_) : table_);
    model_->reset(prompts_, std::move(rows));
    showRow(-1);
    table_->setCurrentIndex(model_->index(0, First));
}

void PromptBrowser::showRow(int row) {
    fullText_->setPlainText(row < 0 ? QString() : toQt(prompts_->prompt(model_->promptAt(row))));
    fullLaterText_->setPlainText(row < 0 || !prompts_->hasLaterPrompts()
                                     ? QString()
                                     : toQt(prompts_->laterPrompt(model_->promptAt(row))));
}

}  // namespace reelsmith
