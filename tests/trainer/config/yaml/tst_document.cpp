#include <QRegularExpression>

#include "tests/support/testing.h"
#include "trainer/base/seed.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml/document.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_document {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestDocument : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void changesOnlyTheValue_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<QString>("key");
        QTest::addColumn<QString>("after");
        const auto row = [](const char* name, const char* before, const char* key, const char* after) {
            QTest::newRow(name) << before << key << after;
        };
        row("beside a comment", "# é猫\na:\n  b: 1   # why\n  c: 2\n", "a.b",
            "# é猫\na:\n  b: new   # why\n  c: 2\n");
        row("a hash in quotes", "a: \"x # y\" # z\n", "a", "a: new # z\n");
        row("a hash in a word", "a: x#y\n", "a", "a: new\n");
        row("empty, with a comment", "a:\n  b:  # fill in\n  c: 2\n", "a.b",
            "a:\n  b: new  # fill in\n  c: 2\n");
        row("a written null", "a: null # n\nb: ~\n", "a", "a: new # n\nb: ~\n");
        row("inside braces", "a: {b: 1, c: 2} # d\n", "a.b", "a: {b: new, c: 2} # d\n");
        row("over several lines", "a: |\n  x # text\n  y\n# kept\nb: 1\n", "a", "a: new\n# kept\nb: 1\n");
        row("on the next line", "a: # why\n  1\n", "a", "# why\na: new\n");
        row("a dotted key", "a.b: 1\n", "a.b", "a.b: new\n");
        row("an anchor", "a: &n 1\nb: *n\n", "a", "a: &n new\nb: *n\n");
        row("an alias", "a: &n 1\nb: *n # c\n", "b", "a: &n 1\nb: new # c\n");
        row("no last line end", "a: 1", "a", "a: new\n");
        row("added to a section", "a:\n    b: 1 # c\n\n# d\ne: 2\n", "a.x",
            "a:\n    b: 1 # c\n    x: new\n\n# d\ne: 2\n");
        row("added to an empty section", "a: # c\ne: 2\n", "a.x", "a: # c\n  x: new\ne: 2\n");
        row("added inside braces", "a: {b: 1}\n", "a.x", "a: {x: new, b: 1}\n");
        row("added with its section", "a:\n  b: 1\n", "c.x", "a:\n  b: 1\n\nc:\n  x: new\n");
        row("added above the sections", "r: 1\n\na:\n  b: 1\n", "x", "r: 1\nx: new\n\na:\n  b: 1\n");
        row("added before an end marker", "---\nr: 1\n...\n", "x", "---\nr: 1\nx: new\n...\n");
    }

    void changesOnlyTheValue() {
        QFETCH(QString, before);
        QFETCH(QString, key);
        QTEST(QString::fromStdString(withSetting(before.toStdString(), key.toStdString(), "new")), "after");
    }

    void removesOnlyTheSetting_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<QString>("after");
        const auto row = [](const char* name, const char* before, const char* after) {
            QTest::newRow(name) << before << after;
        };
        row("its line", "a:\n  b: 1\n  c: 2\n", "a:\n  c: 2\n");
        row("comments above and beside", "a:\n  # é猫\n  b: 1  # why\n  c: 2\n",
            "a:\n  # é猫\n  # why\n  c: 2\n");
        row("a hash in quotes", "a:\n  b: 'x # y'\n  c: 2\n", "a:\n  c: 2\n");
        row("a list", "a:\n  b:\n    - x # 1\n    # 2\n    - y\n  c: 2\n", "a:\n  # 1\n  # 2\n  c: 2\n");
        row("several lines", "a:\n  c: 2\n  b: |\n    x\n    y\nd: 1\n", "a:\n  c: 2\nd: 1\n");
        row("the last of its section", "r: 1\n\na:\n  b: 1\n\nd: 1\n", "r: 1\n\nd: 1\n");
        row("the last of the file", "r: 1\n\na:\n  b: 1", "r: 1\n");
        row("a section with comments", "r: 1\na: # s\n  b: 1 # t\n", "r: 1\n# s\n  # t\n");
        row("first in braces", "a: {b: 1, c: 2} # d\n", "a: {c: 2} # d\n");
        row("last in braces", "a: {c: 2, b: [1, 2]}\n", "a: {c: 2}\n");
        row("alone in braces", "r: 1\na: {b: 1} # d\n", "r: 1\n# d\n");
        row("a dotted key", "a.b: 1\nc: 2\n", "c: 2\n");
        row("one that is not there", "a:\n  c: 2", "a:\n  c: 2");
    }

    void removesOnlyTheSetting() {
        QFETCH(QString, before);
        QTEST(QString::fromStdString(withoutSetting(before.toStdString(), "a.b")), "after");
    }

    void aValueThatAnotherRefersToIsNotRemoved() {
        VERIFY_CONTAINS(complaint([] { withoutSetting("a: &n 1\nb: *n\n", "a"); }), "edit it as YAML");
    }

    void findsTheLineOfEachKey() {
        const std::map<std::string, int> lines{{"r", 2}, {"a", 4}, {"a.b", 5}, {"a.c", 7}};
        QCOMPARE(settingLines("# x\nr: 1\n\na:\n  b:\n    - y\n  c: 2\n"), lines);
        QVERIFY(settingLines("a: [").empty());
    }

    void listItemsKeepTheirComments() {
        const std::string before = "a: # list\n  - one  # 1\n  # about two\n  - two\n  - three # 3\nb: 1\n";
        QCOMPARE(withSetting(before, "a", TextList{"two", "one", "three"}),
                 "a: # list\n  # about two\n  - two\n  - one  # 1\n  - three # 3\nb: 1\n");
        QCOMPARE(withSetting(before, "a", TextList{"uno", "two", "three", "x: y"}),
                 "a: # list\n  - uno  # 1\n  # about two\n  - two\n  - three # 3\n  - \"x: y\"\nb: 1\n");
        QCOMPARE(withSetting(before, "a", TextList{}), "# list\n# 1\n# about two\na: [] # 3\nb: 1\n");
        QCOMPARE(withSetting("a: [x] # c\n", "a", TextList{"y", "z"}), "a: [y, z] # c\n");
    }

    void refusesBrokenYaml() {
        VERIFY_CONTAINS(complaint([] { withSetting("a: [", "a", "1"); }), "edit it as YAML");
    }

    void randomEditsLoseNoCommentAndNoOtherValue() {
        const TextList awkward{"plain", "two words", "",     " x ", "a: b", "# c", "it's", "\"q\"", "[1]",
                               "null",  "猫\\",      "a\nb", "- d", "*e",   "~",   "{f}",  "g:"};
        const auto comments = [](const std::string& text) {
            return QString::fromStdString(text).count(QRegularExpression("# note[0-9]"));
        };
        const Schema& schema = recipeCatalog().front();
        for (int64_t trial = 0; trial < 20; ++trial) {
            std::string text =
                "# note1\nrecipe: text2video # note2\nmodel: {path: m} # note3\ntrain: # note4\npreview:\n  "
                "# note5\n"
                "  prompts:\n  - a # note6\n  # note7\n  - b\n  negative_prompt: >- # note8\n    long\n    "
                "text\n# note9\n";
            auto expected = parseConfig(recipeCatalog(), text, "a").entries;
            for (int64_t edit = 0; edit < 40; ++edit) {
                const Seed seed = Seed(trial) / edit;
                const Setting& setting = edit % 4 == 0
                                             ? *schema.find("preview.prompts")
                                             : schema.settings.at(seed.randint(std::ssize(schema.settings)));
                TextList items(setting.isList() ? (seed / "count").randint(4) : 1);
                for (int64_t i = 0; i < std::ssize(items); ++i)
                    items[i] = awkward.at((seed / i).randint(std::ssize(awkward)));
                expected[setting.key] = setting.isList() ? RawValue(items) : RawValue(items[0]);
                text = withSetting(text, setting.key, expected[setting.key]);
                QVERIFY2(parseConfig(recipeCatalog(), text, "a").entries == expected, text.c_str());
                QVERIFY2(comments(text) == 9, text.c_str());
            }
        }
    }
};

REGISTER_TEST(TestDocument)

}  // namespace tst_document

#include "tst_document.moc"
