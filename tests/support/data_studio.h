#pragma once

#include <QPlainTextEdit>
#include <QUndoStack>

#include "app/core/async/async_task.h"
#include "app/pages/data/data_page.h"
#include "tests/support/clip_files.h"
#include "tests/support/studio.h"
#include "widgets/data/clip_grid.h"

namespace reelsmith::testing {

/// The Data page, with a config that has no model.
struct DataStudio : Studio {
    explicit DataStudio(const fs::path& path, const std::string& settings = "frames: 4") {
        draft().openUntitled(
            fmt::format("recipe: text2video\ndata: {{path: '{}', width: 32, height: 32, {}}}\n",
                        path.string(), settings),
            "/nowhere/job.yaml");
        show(Page::Data);
    }

    template <typename Widget>
    Widget& part(const QString& name = {}) const {
        auto* widget = find<DataPage>().findChild<Widget*>(name);
        if (widget == nullptr) throw std::logic_error("the page has no " + name.toStdString());
        return *widget;
    }

    static void await(const std::function<bool()>& condition) {
        if (!QTest::qWaitFor(condition, patience)) throw std::logic_error("the page never got there");
    }

    /// Waits until no task of the page is running.
    void waitForIdle() const {
        await([&] {
            return find<DataPage>().isIdle() &&
                   std::ranges::none_of(find<DataPage>().findChildren<AsyncTask*>(), &AsyncTask::isBusy);
        });
    }

    ConfigDraft& draft() const { return *window.session()->draft(); }
    QUndoStack& undo() const { return part<QUndoStack>("undo"); }
    QString label(const char* name) const { return part<QLabel>(name).text(); }
    QString typed() const { return part<QPlainTextEdit>("caption").toPlainText(); }

    QString texts(const QWidget& widget) const {
        waitForIdle();
        QString all;
        for (const QLabel* line : widget.findChildren<QLabel*>())
            all += line->isVisible() ? line->text() + '\n' : "";
        return all;
    }

    template <typename View = ClipGrid>
    QString shown(int role = Qt::DisplayRole) const {
        waitForIdle();
        const QAbstractItemModel& model = *part<View>().model();
        QStringList rows;
        for (int row = 0; row < model.rowCount(); ++row) rows << model.index(row, 0).data(role).toString();
        return rows.join('|');
    }

    template <typename View = ClipGrid>
    void pick(int row, Qt::KeyboardModifiers keys = {}) const {
        waitForIdle();
        auto& view = part<View>();
        QTest::mouseClick(view.viewport(), Qt::LeftButton, keys,
                          view.visualRect(view.model()->index(row, 0)).center());
        waitForIdle();
    }

    void pickFacet(const QString& title) const {
        waitForIdle();
        pick<FacetList>(part<FacetList>().row(part<FacetList>().findItems(title, Qt::MatchExactly).value(0)));
    }
};

/// The clips a.mp4 and on, of 12 frames, with these captions in files beside them.
inline void writeClips(const Scratch& folder, const std::vector<const char*>& captions) {
    for (char name = 'a'; const char* caption : captions) {
        writeClip(folder / fmt::format("{}.mp4", name), 12);
        if (caption != nullptr) folder.write(fmt::format("{}.txt", name), caption);
        ++name;
    }
}

}  // namespace reelsmith::testing
