#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QLineEdit>
#include <QListWidget>
#include <QScrollBar>
#include <QSignalSpy>
#include <QTextBlock>
#include <QToolButton>

#include "tests/support/testing.h"
#include "trainer/recipes/catalog/catalog.h"
#include "widgets/editor/yaml_view.h"
#include "widgets/form/list_editor.h"
#include "widgets/form/settings_form.h"
#include "widgets/theme/theme.h"

namespace tst_form {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

std::map<std::string, FieldState> statesOf(const Schema& schema,
                                           const std::map<std::string, RawValue>& entries) {
    std::map<std::string, FieldState> states;
    for (const Setting& setting : schema.settings)
        states[setting.key] = {.entry = entryOf(setting, entries), .written = entries.contains(setting.key)};
    return states;
}

struct List {
    List(bool splitsAtCommas, const TextList& items) : editor("Items", splitsAtCommas) {
        editor.setItems(items);
        editor.show();
    }

    void press(const char* button) const { editor.findChild<QToolButton*>(button)->click(); }
    QListWidget* rows() const { return editor.findChild<QListWidget*>(); }
    QLineEdit* line() const { return editor.findChildren<QLineEdit*>().back(); }

    ListEditor editor;
};

void paste(QWidget* target, const QString& text) {
    QApplication::clipboard()->setText(text);
    QTest::keyClick(target, Qt::Key_V, Qt::ControlModifier);
}

QColor colorAt(const YamlView& view, int line, int column) {
    for (const auto& range : view.document()->findBlockByNumber(line - 1).layout()->formats()) {
        if (column >= range.start && column < range.start + range.length)
            return range.format.foreground().color();
    }
    return {};
}

}  // namespace

class TestForm : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFlagWithFurtherWordsIsAList() {
        SettingsForm form;
        const Schema& schema = recipeCatalog().front();
        const auto shownFor = [&](const std::string& entry) {
            form.display(schema, statesOf(schema, {{"train.activation_checkpointing", entry}}));
            return form.field("train.activation_checkpointing")->findChild<QComboBox*>()->currentText();
        };
        const QSignalSpy edits(&form, &SettingsForm::edited);
        QCOMPARE(shownFor("Yes"), "true");
        QCOMPARE(shownFor("auto"), "auto");
        QCOMPARE(shownFor("off"), "false");
        QVERIFY(edits.isEmpty());
    }

    void theFormHasEverySettingOfEveryRecipe() {
        SettingsForm form;
        const QSignalSpy edits(&form, &SettingsForm::edited);
        for (const Schema& schema : recipeCatalog()) {
            form.display(schema, statesOf(schema, {{"train.steps", "12"}}));
            for (const Setting& setting : schema.settings) {
                QVERIFY(form.field(setting.key) != nullptr);
                QVERIFY2(setting.basic || setting.defaultValue, "a required setting must be basic");
                for (const QWidget* control : form.field(setting.key)->controls())
                    QVERIFY2(!control->accessibleName().isEmpty(), setting.key.c_str());
            }
            QCOMPARE(form.field("train.steps")->findChild<QLineEdit*>()->text(), "12");
            QCOMPARE(form.field("optimizer.lr")->findChild<QLineEdit*>()->text().toStdString(),
                     std::get<std::string>(*schema.find("optimizer.lr")->defaultValue));
        }
        QCOMPARE(edits.size(), 0);
    }

    void theTabKeyFollowsTheOrderOnScreen() {
        const Schema& schema = quickDemo().schema();
        SettingsForm form;
        form.display(schema, statesOf(schema, {}));
        form.setFilter(true, {});
        form.show();
        form.reveal("optimizer.beta1");
        int previous = -1;
        for (const QWidget* next = form.nextInFocusChain(); next != &form; next = next->nextInFocusChain()) {
            if (schema.find(next->objectName().toStdString()) == nullptr || next->focusProxy() != nullptr)
                continue;
            const int top = next->mapTo(form.widget(), QPoint()).y();
            QVERIFY2(std::exchange(previous, top) < top, qPrintable(next->objectName()));
        }
        QVERIFY(previous > 0);
    }

    void goingToASectionKeepsTheListOfSections() {
        const Schema& schema = quickDemo().schema();
        SettingsForm form;
        form.display(schema, statesOf(schema, {}));
        form.show();
        const SettingsForm::Section* sections = form.sections().data();
        form.scrollToSection(sections[2].title);
        QVERIFY(form.sections().data() == sections);
        QVERIFY(!form.field("train.steps")->visibleRegion().isEmpty());
    }

    void itemsAreAddedMovedAndRemoved() {
        const List list(false, {"red, round", "", "two\nlines"});
        const QSignalSpy edits(&list.editor, &ListEditor::edited);
        list.press("addItem");
        QTest::keyClicks(list.line(), "a, b");
        QCOMPARE(list.editor.items(), (TextList{"red, round", "", "two\nlines", "a, b"}));
        QCOMPARE(edits.size(), 4);
        list.press("raiseItem");
        QTest::keyClick(list.rows(), Qt::Key_Up, Qt::AltModifier);
        QCOMPARE(list.editor.items(), (TextList{"red, round", "a, b", "", "two\nlines"}));
        list.rows()->setCurrentRow(0, QItemSelectionModel::ClearAndSelect);
        list.press("removeItem");
        QCOMPARE(list.editor.items(), (TextList{"a, b", "", "two\nlines"}));

        list.press("addItem");
        QTest::keyClick(list.line(), Qt::Key_Escape);
        QCOMPARE(list.rows()->count(), 3);
    }

    void manyItemsArePastedAtOnce() {
        const List prompts(false, {"first"});
        paste(prompts.rows(), "a cat, asleep\r\n\r\n  a dog\n");
        prompts.press("addItem");
        paste(prompts.line(), "x\ny");
        QCOMPARE(prompts.editor.items(), (TextList{"first", "a cat, asleep", "a dog", "x", "y"}));

        const List words(true, {});
        paste(words.rows(), "16:9, 1:1");
        words.press("addItem");
        QTest::keyClicks(words.line(), "4:3, 3:4");
        QTest::keyClick(words.line(), Qt::Key_Return);
        QCOMPARE(words.editor.items(), (TextList{"16:9", "1:1", "4:3", "3:4"}));
        QTRY_COMPARE(words.rows()->count(), 4);
    }

    void newTextLeavesTheYamlCursorAndScrollAlone() {
        const QString rest = QString("# \U0001F600\u00A0\n").repeated(200);
        YamlView view;
        view.show();
        view.clearFocus();
        view.display("a: \U0001F600\n" + rest);
        QTextCursor cursor(view.document()->findBlockByNumber(100));
        view.setTextCursor(cursor);
        view.verticalScrollBar()->setValue(40);
        const QSignalSpy edits(&view, &YamlView::edited);
        view.display("a: \U0001F601 longer\n" + rest);
        QCOMPARE(view.text(), "a: \U0001F601 longer\n" + rest);
        QCOMPARE(view.cursorLine(), 101);
        QCOMPARE(view.verticalScrollBar()->value(), 40);
        QCoreApplication::processEvents();
        QCOMPARE(edits.size(), 0);
    }

    void yamlIsColouredByWhatItMeans() {
        YamlView view;
        view.display(
            "top:\n  key: 1e-4  # why\n  text: \"a # b\"\n  url: demo://x#y\n  block: |\n    k: 5 # no\n  "
            "it: it's 5\n");
        QTRY_COMPARE(colorAt(view, 1, 0), theme::accent());
        QCOMPARE(colorAt(view, 2, 2), theme::blue());
        QCOMPARE(colorAt(view, 2, 8), theme::violet());
        QCOMPARE(colorAt(view, 2, 15), theme::muted());
        QCOMPARE(colorAt(view, 3, 11), theme::green());
        QCOMPARE(colorAt(view, 4, 8), QColor());
        QCOMPARE(colorAt(view, 4, 16), QColor());
        QCOMPARE(colorAt(view, 6, 10), theme::green());
        QCOMPARE(colorAt(view, 7, 9), QColor());
    }
};

REGISTER_TEST(TestForm)

}  // namespace tst_form

#include "tst_form.moc"
