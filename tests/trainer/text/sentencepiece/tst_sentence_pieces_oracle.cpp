#include "tests/support/oracle.h"
#include "trainer/base/json.h"
#include "trainer/formats/io/mapped_file.h"
#include "trainer/text/sentencepiece/sentencepiece_tokenizer.h"

namespace tst_sentence_pieces_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestSentencePiecesOracle : public QObject {
    Q_OBJECT

    JsonFile expected_{fixture("prompts/tokens.json")};

    static std::string bytesOf(const fs::path& name) {
        return std::string(MappedFile(fixture("prompts") / name).bytes());
    }

    static std::string refusal(const fs::path& name, const std::string& content) {
        const Scratch scratch;
        const fs::path file = scratch.write(name, content);
        const std::string message = complaint([&] { SentencePieceTokenizer{scratch.path()}; });
        return message.find(file.string()) == std::string::npos ? "does not name the file" : message;
    }

private Q_SLOTS:
    void givesTheReferenceIds_data() {
        QTest::addColumn<QString>("file");
        QTest::newRow("BPE from tokenizer.json") << "sana/tokenizer";
        QTest::newRow("BPE with merges as strings and a tab") << "older-gemma.json";
        QTest::newRow("BPE from tokenizer.model") << "tokenizer.model";
        QTest::newRow("Unigram from tokenizer.json") << "wan/tokenizer";
        QTest::newRow("Unigram with no table of characters") << "unnormalised.json";
        QTest::newRow("Unigram that falls back on bytes") << "unigram-bytes.json";
        QTest::newRow("Unigram from spiece.model") << "spiece.model";
        QTest::newRow("the published tokenizer.json of Flan-T5") << "flan";
        QTest::newRow("the published spiece.model of Flan-T5") << "flan.model";
    }

    void givesTheReferenceIds() {
        QFETCH(QString, file);
        const fs::path place = fixture("prompts") / file.toStdString();
        if (file.startsWith("flan") && !fs::exists(place))
            QSKIP("google/flan-t5-small could not be downloaded");
        const SentencePieceTokenizer tokenizer(place);
        const auto& texts = expected_.root().at("texts");
        std::string faults;
        for (const auto& [name, ids] : expected_.root().at("ids").at(file.toStdString()).items()) {
            const nlohmann::json ours = tokenizer(texts.at(name));
            if (ours != ids) faults += fmt::format("\n{}: {}, not {}", name, ours.dump(), ids.dump());
        }
        QVERIFY2(faults.empty(), faults.c_str());

        const Shape ids = tokenizer(texts.at("names of special tokens"));
        for (const int64_t special : {0, 1}) QCOMPARE(std::ranges::count(ids, special), 0);
        QCOMPARE(tokenizer("a \xFF\xFE"), tokenizer("a \uFFFD\uFFFD"));
        QVERIFY(tokenizer(std::string("a\0b", 3)).size() >= 2);
        QVERIFY(tokenizer(std::string(100'000, 'q')).size() > 1000);
    }

    void prefersTokenizerJsonAndTakesBytes() {
        const Scratch scratch;
        scratch.write("spiece.model", bytesOf("spiece.model"));
        QCOMPARE(SentencePieceTokenizer(scratch.path())("a cat"),
                 SentencePieceTokenizer(bytesOf("spiece.model"), "x")("a cat"));
        scratch.write("tokenizer.json", bytesOf("older-gemma.json"));
        QCOMPARE(SentencePieceTokenizer(scratch.path()).id("<bos>"), 2);
        VERIFY_CONTAINS(complaint([&] { SentencePieceTokenizer(scratch.path()).id("</s>"); }),
                        "has no token </s>");
    }

    void refusesWhatIsNoTokenizer() {
        const Scratch empty;
        VERIFY_CONTAINS(complaint([&] { SentencePieceTokenizer{empty.path()}; }), "has no tokenizer.json");
        VERIFY_CONTAINS(complaint([&] { SentencePieceTokenizer{empty / "spiece.model"}; }), "No such file");
        for (const std::string& content : {std::string(), bytesOf("spiece.model").substr(0, 1001),
                                           std::string("version https://git-lfs.github.com/spec/v1\n")})
            VERIFY_CONTAINS(refusal("spiece.model", content), "is damaged");
        VERIFY_CONTAINS(refusal("tokenizer.json", bytesOf("older-gemma.json").substr(0, 900)),
                        "not valid JSON");
        VERIFY_CONTAINS(refusal("tokenizer.json", "{}"), "is damaged");
        VERIFY_CONTAINS(complaint([] { SentencePieceTokenizer{fixture("tokenizer-json")}; }),
                        "not a SentencePiece");
    }

    void refusesADamagedTokenizerJson_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("where");
        QTest::addColumn<QString>("value");
        QTest::addColumn<QString>("message");
        QTest::newRow("another kind") << "wan" << "/model/type" << "\"WordPiece\"" << "not Unigram or BPE";
        QTest::newRow("another step") << "wan" << "/normalizer/type" << "\"Lowercase\"" << "Lowercase step";
        QTest::newRow("no base64") << "wan" << "/normalizer/precompiled_charsmap" << "\"?\"" << "damaged";
        QTest::newRow("a cut table") << "wan" << "/normalizer/precompiled_charsmap" << "\"AAAAAQAA\""
                                     << "damaged";
        QTest::newRow("a word for a score") << "wan" << "/model/vocab/9/1" << "\"low\"" << "damaged";
        QTest::newRow("no unknown") << "wan" << "/model/unk_id" << "null" << "no id";
        QTest::newRow("a huge id") << "sana" << "/model/vocab/a" << "99999999999" << "no id";
        QTest::newRow("a negative id") << "sana" << "/added_tokens/0/id" << "-1" << "no id";
        QTest::newRow("no merges") << "sana" << "/model/merges" << "null" << "damaged";
    }

    void refusesADamagedTokenizerJson() {
        QFETCH(QString, file);
        QFETCH(QString, where);
        QFETCH(QString, value);
        QFETCH(QString, message);
        auto content = parseJson(bytesOf(file.toStdString() + "/tokenizer/tokenizer.json"));
        content[nlohmann::json::json_pointer(where.toStdString())] = parseJson(value.toStdString());
        VERIFY_CONTAINS(refusal("tokenizer.json", content.dump()), message.toStdString());
    }

    /// The library follows the links in that table without looking where they lead.
    void rejectsACorruptCharsmap() {
        std::string model = bytesOf("spiece.model");
        const size_t table = model.find("nmt_nfkc") + 20;
        std::fill_n(model.begin() + static_cast<int64_t>(table), 4096, '\x7F');
        VERIFY_CONTAINS(refusal("spiece.model", model), "is damaged");
    }
};

REGISTER_TEST(TestSentencePiecesOracle)

}  // namespace tst_sentence_pieces_oracle

#include "tst_sentence_pieces_oracle.moc"
