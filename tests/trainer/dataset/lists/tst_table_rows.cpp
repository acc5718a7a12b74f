#include <fmt/ranges.h>

#include "tests/support/testing.h"
#include "trainer/dataset/lists/table_rows.h"

namespace tst_table_rows {

using namespace reelsmith;

class TestTableRows : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void givesEachCellAndItsEnd_data() {
        QTest::addColumn<QByteArray>("line");
        QTest::addColumn<char>("separator");
        QTest::addColumn<QByteArray>("expected");
        const auto row = [](const char* name, const char* line, char separator, const char* expected) {
            QTest::newRow(name) << QByteArray(line) << separator << QByteArray(expected);
        };
        row("empty cells at the end", "a,b,,", ',', "a|b [1, 3, 4, 5]");
        row("separator in quotes", "\"a,b\",c", ',', "a,b|c [5, 7]");
        row("doubled quotes", R"("a""","""")", ',', "a\"|\" [5, 10]");
        row("spaces around quotes", "a; \"b\" ;c", ';', "a|b|c [1, 7, 9]");
        row("line break in quotes", "\"a\r\nb\"\tc", '\t', "a\r\nb|c [6, 8]");
        row("quoted word in text", "\"Jaws\" poster,c", ',', "\"Jaws\" poster|c [13, 15]");
        row("inches", "a 5\" nail,c", ',', "a 5\" nail|c [9, 11]");
        row("unclosed quote", "\"a,b", ',', "\"a|b [2, 4]");
        row("quoted path between spaces", "\"a b.mp4\" 7", ' ', "a b.mp4|7 [9, 11]");
    }

    void givesEachCellAndItsEnd() {
        QFETCH(QByteArray, line);
        QFETCH(char, separator);
        std::vector<size_t> ends;
        const Cells cells = parseCsvRow(line.toStdString(), separator, nullptr, nullptr, &ends);
        QTEST(QByteArray::fromStdString(fmt::format("{} {}", fmt::join(cells, "|"), ends)), "expected");
    }
};

REGISTER_TEST(TestTableRows)

}  // namespace tst_table_rows

#include "tst_table_rows.moc"
