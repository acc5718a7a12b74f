#pragma once

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QApplication>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QTimer>

#include "app/main_window.h"
#include "tests/support/testing.h"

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

    void type(const QString& key, const QString& text) const {
        auto& editor = find<QWidget>(key);
        QTest::keyClick(&editor, Qt::Key_A, Qt::ControlModifier);
        for (const QChar letter : text) {
            letter == '\n' ? QTest::keyClick(&editor, Qt::Key_Return) : QTest::keyClicks(&editor, letter);
        }
    }

    /// Types a setting on the Configure page, and stays there.
    void set(const QString& key, const QString& text) const {
        show(Page::Configure);
        type(key, text);
    }

    void show(Page page) const { window.session()->show(page); }
    QString state() const { return find<QLabel>("barState").text(); }
    RunFolder run() const { return *find<RunMonitor>().folder(); }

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

/// Ends the engines of a test that fails halfway, which would otherwise outlive it.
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
