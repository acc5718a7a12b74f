#include "app/pages/review/grid_pane.h"

#include <QBoxLayout>

#include "widgets/common/qt_text.h"

namespace reelsmith {

GridPane::GridPane(const PlaybackClock* clock, QWidget* parent)
    : ReviewPane(parent), grid_(new StepGrid(clock)) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(grid_);
    setFocusProxy(grid_);
    connect(grid_, &StepGrid::viewChanged, this, &ReviewPane::changed);
    connect(grid_, &StepGrid::selectionChanged, this, &ReviewPane::changed);
}

void GridPane::select(const PromptKey& prompt, int64_t step) {
    grid_->select({table_->columnOf(step), table_->rowOf(prompt)});
    grid_->reveal(grid_->selected());
}

void GridPane::setTable(const Table& table) {
    const PromptKey keptPrompt = prompt();
    const int64_t keptStep = step();
    table_ = table;
    QStringList prompts;
    for (const PromptKey& row : table->prompts()) prompts << toQt(row.text);
    {
        const QSignalBlocker blocker(this);
        grid_->setHeaders(prompts, table->steps(), table->videoSize());
    }
    grid_->select({table->columnOf(keptStep < 0 ? INT64_MAX : keptStep), table->rowOf(keptPrompt)});
}

QList<QPoint> GridPane::cells() const {
    const QRect view = grid_->cellsInView();
    QList<QPoint> result;
    for (int row = view.top(); row <= view.bottom(); ++row) {
        for (int column = view.left(); column <= view.right(); ++column) result << QPoint(column, row);
    }
    return result;
}

std::vector<PreviewSource> GridPane::sources() const {
    const QList<QPoint> inView = cells();
    std::vector<PreviewSource> result(inView.size());
    std::ranges::transform(inView, result.begin(), [this](QPoint cell) {
        return table_->at(table_->prompts().at(cell.y()), table_->steps().at(cell.x()));
    });
    return result;
}

void GridPane::display(const QList<Video>& videos) {
    const QList<QPoint> inView = cells();
    QHash<QPoint, Video> placed;
    for (qsizetype i = 0; i < videos.size(); ++i) placed[inView.at(i)] = videos[i];
    grid_->setVideos(std::move(placed));
}

PromptKey GridPane::prompt() const {
    return table_->prompts().empty() ? PromptKey::none() : table_->prompts().at(grid_->selected().y());
}

int64_t GridPane::step() const {
    return table_->steps().empty() ? -1 : table_->steps().at(grid_->selected().x());
}

}  // namespace reelsmith
