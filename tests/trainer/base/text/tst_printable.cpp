#include "tests/support/testing.h"
#include "trainer/base/json.h"
#include "trainer/base/text/printable.h"
#include "trainer/base/text/unicode.h"

namespace tst_printable {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestPrintable : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void escapesControlCodes() {
        QCOMPARE(printable("a\x1b[2J\r\n\x7f"), R"(a\x1b[2J\x0d\x0a\u007f)");
        QCOMPARE(printable("\u009b" + toUtf8(std::u32string{0x202E})), R"(\u009b\u202e)");
        QCOMPARE(printable("caf\xe9 \x9b"), R"(caf\xe9 \x9b)");
        QCOMPARE(printable("猫 é 🐈 C:\\a"), "猫 é 🐈 C:\\a");
        QCOMPARE(printableLines("a\n\tb\r"), "a\n\tb\\x0d");
    }

    void jsonKeepsItsMeaning() {
        const Json json{{"name", "\x1b\x7f\u009b\u2028\\"}};
        QVERIFY(Json::parse(printableLines(dumpJson(json, 2))) == json);
    }

    void namesKeepEveryScript() {
        QCOMPARE(sanitizeFileName("  一只猫，在跑！", 40, '_'), "一只猫_在跑");
        QCOMPARE(sanitizeFileName("हिन्दी 🐈", 40, '_'), "हिन्दी_🐈");
        QCOMPARE(sanitizeFileName("a/b\x1b\xff$1.5", 40, '_', "."), "a_b_1.5");
        QCOMPARE(sanitizeFileName("猫猫 猫", 9, '_'), "猫猫");
    }
};

REGISTER_TEST(TestPrintable)

}  // namespace tst_printable

#include "tst_printable.moc"
