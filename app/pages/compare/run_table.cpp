#include "app/pages/compare/run_table.h"

#include <QHeaderView>

#include "trainer/base/text/strings.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/settings/history.h"
#include "trainer/run/settings/saved_config.h"
#include "widgets/common/qt_text.h"
#include "widgets/plot/plot_specs.h"
#include "widgets/plot/tickers.h"
#include "widgets/run/run_summary.h"

namespace reelsmith {
namespace {

constexpr int maxColumnWidth = 280;
constexpr int validationColumn = 4;

std::optional<std::string> valueOf(const SettingTexts& settings, const std::string& key) {
    const auto found = std::ranges::find(settings, key, &SettingTexts::value_type::first);
    return found == settings.end() ? std::nullopt : std::optional(found->second);
}

/// "0.001, then 0.0005 from step 401". Empty for a setting that the history lacks.
std::string describeValues(const std::vector<History::Segment>& segments, const std::string& key) {
    std::string text;
    std::string latest;
    for (const auto& [afterStep, settings, dataDigest] : segments) {
        if (!settings.contains(key) || std::exchange(latest, settings.at(key)) == settings.at(key)) continue;
        text +=
            text.empty() ? latest : fmt::format(", then {} from step {}", latest, formatCount(afterStep + 1));
    }
    return text;
}

TextList differingKeys(const QList<RunTable::Row>& rows) {
    TextList keys;
    for (const RunTable::Row& row : rows) {
        for (const auto& setting : *row.settings) {
            const auto differs = [&](const RunTable::Row& other) {
                return !other.settings->empty() && valueOf(*other.settings, setting.first) != setting.second;
            };
            if (std::ranges::any_of(rows, differs) && std::ranges::count(keys, setting.first) == 0)
                keys.push_back(setting.first);
        }
    }
    return keys;
}

QString bestValidation(const MetricTable& table) {
    const MetricColumn* losses = table.find("val_loss");
    if (losses == nullptr || losses->size() == 0) return {};
    // A binary search over the column's summaries avoids scanning every row.
    size_t first = 0;
    for (size_t end = losses->size(); end - first > 1;) {
        const size_t middle = (first + end) / 2;
        (losses->summarise(first, middle).min <= losses->summarise(middle, end).min ? end : first) = middle;
    }
    return QObject::tr("%1 at %L2").arg(formatMetric((*losses)[first], 4)).arg(table.steps()[first]);
}

/// Each expert's by itself, since their mean depends on which of them the last steps trained.
QString latestLoss(const std::shared_ptr<const MetricTable>& table, int smoothing) {
    const auto latest = [&](const char* metric) {
        const auto point = nearestPoint({table, metric}, INFINITY, smoothing);
        return point ? formatMetric(point->smoothed, 4) : QString();
    };
    QStringList parts;
    for (const auto& [metric, label] : expertLosses) {
        if (const QString loss = latest(metric); !loss.isEmpty()) parts << QObject::tr(label) + ' ' + loss;
    }
    return parts.isEmpty() ? latest("loss") : parts.join(", ");
}

QStringList resultCells(const RunPlots::Source& run, int smoothing) {
    const RunStatus& status = run.monitor->status();
    return {run.name,
            run.monitor->isMissing()  ? QObject::tr("Not found")
            : run.monitor->isLoaded() ? stateTitle(status.state)
                                      : QString(),
            QObject::tr("%L1 of %L2").arg(status.step).arg(status.totalSteps),
            latestLoss(run.monitor->metrics(), smoothing), bestValidation(*run.monitor->metrics())};
}

}  // namespace

SettingTexts readSettingTexts(const RunFolder& run, const RunStatus& status) {
    const Config config = loadSavedConfig(recipeCatalog(), run.root());
    std::vector<History::Segment> segments = History::read(run, config.schema()).segments;
    if (!status.isActive() && segments.size() > 1 && segments.back().afterStep >= status.step)
        segments.pop_back();  // it has trained nothing
    SettingTexts texts{{"recipe", config.schema().recipe}};
    for (const Setting& setting : config.schema().settings) {
        const std::string values = describeValues(segments, setting.key);
        texts.emplace_back(setting.key, values.empty() ? formatValue(config.value(setting.key)) : values);
    }
    return texts;
}

RunTable::RunTable(QWidget* parent) : QTreeWidget(parent) {
    setObjectName("runTable");
    setAccessibleName(tr("The compared runs"));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setTextElideMode(Qt::ElideMiddle);
    setHorizontalScrollMode(ScrollPerPixel);
    setMinimumHeight(60);
}

qsizetype RunTable::display(const QList<Row>& rows, int smoothing) {
    const TextList keys = differingKeys(rows);
    QStringList titles{tr("Run"), tr("State"), tr("Step"), tr("Loss"), tr("Best validation")};
    const auto firstSetting = static_cast<int>(titles.size());
    for (const std::string& key : keys) titles << toQt(key);
    setColumnCount(static_cast<int>(titles.size()));
    setHeaderLabels(titles);
    for (int column = firstSetting; column < columnCount(); ++column)
        headerItem()->setForeground(column, theme::text());

    setColumnHidden(validationColumn, std::ranges::none_of(rows, [](const Row& row) {
                        return row.run.monitor->metrics()->find("val_loss") != nullptr;
                    }));
    while (topLevelItemCount() > rows.size()) delete topLevelItem(topLevelItemCount() - 1);
    for (int index = 0; const auto& [run, settings] : rows) {
        QTreeWidgetItem* item = index < topLevelItemCount() ? topLevelItem(index) : new QTreeWidgetItem(this);
        ++index;
        QStringList cells = resultCells(run, smoothing);
        for (const std::string& key : keys) cells << toQt(valueOf(*settings, key).value_or("–"));
        for (int column = 0; column < cells.size(); ++column) {
            item->setText(column, cells[column]);
            item->setToolTip(
                column, theme::plainToolTip(column == 1 ? toQt(run.monitor->status().error) : cells[column]));
        }
        item->setIcon(0, theme::icon(theme::Glyph::Stop, *run.color));
        item->setForeground(1, stateColor(run.monitor->status().state)());
        item->setData(0, Qt::UserRole, pathToQt(run.monitor->folder()->root()));
    }
    for (int column = 0; column < columnCount(); ++column)
        setColumnWidth(column,
                       std::min(std::max(sizeHintForColumn(column), header()->sectionSizeHint(column)) + 6,
                                maxColumnWidth));
    return std::ssize(keys);
}

}  // namespace reelsmith
