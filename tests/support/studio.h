#pragma once

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QTimer>
#include <QWindow>

#include "app/window/main_window.h"
#include "tests/support/testing.h"
#include "widgets/form/settings_form.h"

namespace reelsmith::testing {

/// The real window, handled as a user would.
class Studio {
public:
    Studio() {
        window.resize(1366, 740);
        window.show();
    }

    template <typename Widget>
    Widget& find(const QString& name = {}) const {
        auto* widget = window.findChild<Widget*>(name);
        if (widget == nullptr) throw std::logic_error("no widget is called " + name.toStdString());
        return *widget;
    }

    void click(const QString& name) const {
        auto& button = find<QAbstractButton>(name);
        if (!QTest::qWaitFor([&] { return button.isEnabled() && button.isVisible(); }, patience)) {
            throw std::logic_error("cannot press " + name.toStdString());
        }
        QTest::mouseClick(&button, Qt::LeftButton);
    }

    /// Clicks the button of a card on the Ship page, and returns the card's status once it is done.
    std::string perform(const QString& name) const {
        click(name);
        if (!QTest::qWaitFor([&] { return find<QAbstractButton>(name).isEnabled(); }, patience))
            return "still at work";
        return find<QLabel>(name + "Outcome").text().toStdString();
    }

    void type(const QString& key, const QString& text) const {
        auto& editor = find<QWidget>(key);
        QTest::keyClick(&editor, Qt::Key_A, Qt::ControlModifier);
        for (const QChar letter : text) {
            letter == '\n' ? QTest::keyClick(&editor, Qt::Key_Return) : QTest::keyClicks(&editor, letter);
        }
    }

    /// Enters a setting of any level on the Configure page, and stays there. A list has an item on each line.
    void set(const QString& key, const QString& text) const {
        show(Page::Configure);
        auto& form = find<SettingsForm>();
        form.reveal(key.toStdString());
        const SettingField* field = form.field(key.toStdString());
        if (field == nullptr) throw std::logic_error("no setting is called " + key.toStdString());
        QWidget* editor = field->controls().front();
        if (auto* choice = qobject_cast<QComboBox*>(editor)) return choice->setCurrentText(text);
        if (auto* flag = qobject_cast<QAbstractButton*>(editor)) return flag->setChecked(text == "true");
        QTest::keyClick(editor, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClick(editor, Qt::Key_Delete);
        if (!field->setting().isList()) return QTest::keyClicks(editor, text);
        QApplication::clipboard()->setText(text);
        QTest::keyClick(editor, Qt::Key_V, Qt::ControlModifier);
    }

    void show(Page page) const { window.session()->navigator()->show(page); }
    void show(Page page, int64_t step) const { window.session()->navigator()->show(page, step); }

    void waitForOpen() const {
        if (!QTest::qWaitFor([&] { return !window.isOpening(); }, patience))
            throw std::logic_error("the open never finished");
    }

    void open(const fs::path& path) {
        window.open(path);
        waitForOpen();
    }

    /// As a window system does, which leaves it to Qt to find the widget.
    void drop(const fs::path& path, const QWidget* over = nullptr) const {
        QMimeData content;
        content.setUrls({QUrl::fromLocalFile(path.c_str())});
        const QPoint position =
            over != nullptr ? over->mapTo(&window, over->rect().center()) : QPoint(50, 50);
        QDragEnterEvent enter(position, Qt::CopyAction | Qt::MoveAction, &content, Qt::LeftButton, {});
        QApplication::sendEvent(window.windowHandle(), &enter);
        QDropEvent release(position, Qt::CopyAction | Qt::MoveAction, &content, Qt::LeftButton, {});
        QApplication::sendEvent(window.windowHandle(), &release);
        waitForOpen();
    }

    /// Waits until the run in `folder` has been read.
    void openRun(const RunFolder& folder) {
        open(folder.root());
        if (!QTest::qWaitFor([&] { return window.session()->monitor()->isLoaded(); }, patience))
            throw std::logic_error("cannot open " + folder.root().string());
    }

    QString state() const { return find<QLabel>("barState").text(); }
    RunFolder run() const { return *window.session()->monitor()->folder(); }

    MainWindow window;
};

/// Gives `file` to the file dialog that is about to open.
inline void answerFileDialog(const fs::path& file) {
    QTimer::singleShot(0, [file] {
        auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        dialog->findChild<QAbstractItemView*>("listView")->clearSelection();
        name->setText(file.c_str());
        static_cast<QDialog*>(dialog)->accept();
    });
}

/// Stops the engines of a test that fails halfway, which would otherwise outlive it.
struct Runs : Scratch {
    Runs() = default;
    Q_DISABLE_COPY_MOVE(Runs)
    ~Runs() {
        for (const auto& entry : fs::directory_iterator(path()))
            runProgram(enginePath(), {"control", entry.path(), "stop"});
    }
};

inline fs::path writeQuickConfig(const Scratch& scratch, const TextList& overrides) {
    return scratch.write("job.yaml", quickDemo(overrides).toYaml());
}

/// Trains the quick demo to its end in `folder`.
inline RunFolder trainQuickRun(const fs::path& folder, const TextList& overrides) {
    const Scratch scratch;
    const Outcome outcome =
        runProgram(enginePath(), {"train", writeQuickConfig(scratch, overrides), "--run-dir", folder});
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return RunFolder(folder);
}

}  // namespace reelsmith::testing
