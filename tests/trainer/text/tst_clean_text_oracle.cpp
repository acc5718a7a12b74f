#include "tests/support/oracle.h"
#include "trainer/base/json.h"
#include "trainer/text/clean_text.h"

namespace tst_clean_text_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestCleanTextOracle : public QObject {
    Q_OBJECT

    JsonFile rows_{fixture("cleaning.json")};

private Q_SLOTS:
    void cleansAsWanDoes_data() {
        QTest::addColumn<QString>("group");
        for (const auto& group : rows_.root().at("same").items())
            QTest::newRow(group.key().c_str()) << QString::fromStdString(group.key());
    }

    void cleansAsWanDoes() {
        QFETCH(QString, group);
        const auto& rows = rows_.root().at("same").at(group.toStdString());
        QVERIFY(!rows.empty());
        for (const auto& row : rows) {
            const std::string cleaned = promptClean(row.at(0));
            QVERIFY2(cleaned == row.at(1).get<std::string>(),
                     fmt::format("{} gave {}", row.dump(-1, ' ', true), dumpJson(cleaned)).c_str());
        }
        qInfo("%zu texts", rows.size());
    }

    void leavesTheMojibakeThatFtfyRepairs() {
        for (const auto& row : rows_.root().at("mojibake")) {
            QVERIFY(row.at(0) != row.at(1));
            QCOMPARE(promptClean(row.at(0)), row.at(0).get<std::string>());
        }
    }
};

REGISTER_TEST(TestCleanTextOracle)

}  // namespace tst_clean_text_oracle

#include "tst_clean_text_oracle.moc"
