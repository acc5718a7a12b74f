#include "tests/support/oracle.h"
#include "trainer/base/json.h"
#include "trainer/text/clean_text.h"
#include "trainer/text/clip/clip_tokenizer.h"

namespace tst_tokenizer_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestTokenizerOracle : public QObject {
    Q_OBJECT

    JsonFile rows_{fixture("tokens.json")};
    ClipTokenizer published_{fixture("tiny/tokenizer")};
    ClipTokenizer current_{fixture("tokenizer-json")};

private Q_SLOTS:
    void givesTheReferenceIds_data() {
        QTest::addColumn<QString>("name");
        for (const auto& row : rows_.root().items()) {
            QTest::newRow(row.key().c_str()) << QString::fromStdString(row.key());
        }
    }

    void givesTheReferenceIds() {
        QFETCH(QString, name);
        const auto& row = rows_.root().at(name.toStdString());
        const auto ids = [](const Shape& shape) { return QList<int64_t>(shape.begin(), shape.end()); };
        QCOMPARE(ids(published_(cleanForClip(row.at("caption")), 77)), ids(row.at("open_clip")));
        QCOMPARE(ids(current_(row.at("caption"), 77)), ids(row.at("transformers")));
    }

    void acceptsInvalidUtf8() { QCOMPARE(published_("a \xFF\xFE", 77), published_("a \uFFFD\uFFFD", 77)); }

    void truncatesAVeryLongWord() { QCOMPARE(published_(std::string(1'000'000, 'q'), 77).back(), 49407); }
};

REGISTER_TEST(TestTokenizerOracle)

}  // namespace tst_tokenizer_oracle

#include "tst_tokenizer_oracle.moc"
