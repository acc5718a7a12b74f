#include "app/pages/review/wipe_pane.h"

#include <QBoxLayout>
#include <QComboBox>

#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int maxPromptWidth = 800;  // pixels, in the popup

}  // namespace

WipePane::WipePane(const PlaybackClock* clock, QWidget* parent)
    : ReviewPane(parent),
      prompts_(new QComboBox),
      sides_{new WipeSide("A"), new WipeSide("B")},
      view_(new WipeView(clock)) {
    prompts_->setObjectName("wipePrompt");
    prompts_->setAccessibleName(tr("Preview"));
    prompts_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    prompts_->setMinimumContentsLength(12);
    auto* choosers = new QHBoxLayout;
    choosers->setSpacing(24);
    choosers->addWidget(sides_[0], 3);
    choosers->addWidget(prompts_, 4);
    choosers->addWidget(sides_[1], 3);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 2, 0, 2);
    layout->setSpacing(8);
    layout->addLayout(choosers);
    layout->addWidget(view_, 1);
    setFocusProxy(view_);
    for (const WipeSide* each : sides_) connect(each, &WipeSide::changed, this, &ReviewPane::changed);
    connect(prompts_, &QComboBox::currentIndexChanged, this, &ReviewPane::changed);
    connect(view_, &WipeView::viewChanged, this, &ReviewPane::changed);
}

void WipePane::setCurrentPrompt(const PromptKey& prompt) {
    prompts_->setCurrentIndex(table_->rowOf(prompt));
}

double WipePane::divider() const {
    return static_cast<double>(view_->dividerX() - view_->videoRect().left()) / view_->videoRect().width();
}

void WipePane::setTable(const Table& table) {
    {
        const QSignalBlocker blocker(this);
        const PromptKey kept = prompt();
        table_ = table;
        prompts_->clear();
        for (const PromptKey& row : table->prompts()) {
            const QString text = promptLine(toQt(row.text));
            prompts_->addItem(fontMetrics().elidedText(text, Qt::ElideMiddle, maxPromptWidth));
            prompts_->setItemData(prompts_->count() - 1, theme::plainToolTip(text), Qt::ToolTipRole);
        }
        setCurrentPrompt(kept);
        for (WipeSide* each : sides_) each->setWatchedTable(table);
        view_->setVideoSize(table->videoSize());
    }
    Q_EMIT changed();
}

std::vector<PreviewSource> WipePane::sources() const {
    return {sides_[0]->source(prompt()), sides_[1]->source(prompt())};
}

void WipePane::display(const QList<Video>& videos) {
    std::array pair{videos.value(0), videos.value(1)};
    for (size_t i = 0; i < pair.size(); ++i) pair[i].caption = sides_[i]->title();
    prompts_->setToolTip(prompts_->currentData(Qt::ToolTipRole).toString());
    view_->setVideos(pair[0], pair[1]);
}

PromptKey WipePane::prompt() const {
    return prompts_->currentIndex() < 0 ? PromptKey::none() : table_->prompts().at(prompts_->currentIndex());
}

int64_t WipePane::step() const {
    for (const WipeSide* each : {sides_[1], sides_[0]}) {
        if (each->isWatchedRun()) return each->step();
    }
    return -1;
}

}  // namespace reelsmith
