#include "tests/support/testing.h"
#include "trainer/formats/torch/state_dict.h"

namespace tst_pickle {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace std::string_literals;
using Kind = PickleValue::Kind;

namespace {

// Pieces of pickles, by the table in Python's pickletools.

std::string text(const std::string& letters) {
    return "\x8c"s + static_cast<char>(letters.size()) + letters;
}

std::string integer(int64_t value) {
    const auto bytes = std::bit_cast<std::array<char, 8>>(value);
    return "\x8a\x08" + std::string(bytes.begin(), bytes.end());
}

std::string tuple(const std::vector<int64_t>& values) {
    std::string items;
    for (const int64_t value : values) items += integer(value);
    return "(" + items + "t";
}

std::string repeated(const std::string& piece, int count) {
    return QByteArray::fromStdString(piece).repeated(count).toStdString();
}

/// `view` is the sixth part of a storage's id, which only the older format has.
std::string tensor(int64_t offset, const std::vector<int64_t>& shape, const std::vector<int64_t>& strides,
                   const std::string& key = "0", const std::string& view = "") {
    const std::string id =
        "(" + text("storage") + "ctorch\nFloatStorage\n" + text(key) + text("cpu") + integer(12) + view + "t";
    return "ctorch._utils\n_rebuild_tensor_v2\n(" + id + "Q" + integer(offset) + tuple(shape) +
           tuple(strides) + "\x89}tR";
}

std::string dict(const std::string& key, const std::string& value) {
    return "}" + text(key) + value + "s";
}

/// With one storage, "0", of 12 floats at byte 100.
TensorIndex indexOf(const std::string& instructions) {
    const std::string bytes = instructions + ".";
    return indexStateDict(Pickle(bytes).root(), {{"0", {100, 48}}});
}

/// Each of `levels` tuples holds the one before twice.
std::string doublingTuples(int levels) {
    return "]Na"s + repeated("2\x86", levels);
}

}  // namespace

class TestPickle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsPlainValues() {
        // pickle.dumps([None, True, -2, 2**40, -(2**40), 2**70, 0.5, "é", b"\xff", (1,), {"k": 300}], 3)
        const std::string bytes =
            QByteArray::fromHex(
                "80035d7100284e884afeffffff8a060000000000018a060000000000ff8a09000000000000000040473fe000"
                "00000000005802000000c3a971014301ff71024b018571037d710458010000006b71054d2c0173652e")
                .toStdString() +
            "more";
        const Pickle pickle(bytes);
        const PickleValue& list = pickle.root();
        QCOMPARE(pickle.length(), bytes.size() - 4);
        QVERIFY(list[0].kind == Kind::None);
        QVERIFY(list[1].kind == Kind::Bool && list[1].integer == 1);
        QCOMPARE(list[2].asInteger(), -2);
        QCOMPARE(list[3].asInteger(), int64_t{1} << 40);
        QCOMPARE(list[4].asInteger(), -(int64_t{1} << 40));
        QVERIFY(list[5].kind == Kind::BigInteger);
        QCOMPARE(list[6].real, 0.5);
        QVERIFY(list[7].isText("é"));
        QVERIFY(list[8].kind == Kind::Bytes && list[8].text == "\xff");
        QCOMPARE(list[9][0].asInteger(), 1);
        QCOMPARE(list[10].pairs.at(0).second->asInteger(), 300);
    }

    void recordsReduceWithoutCallingIt() {
        const std::string bytes = "cshapes\nCircle\n" + tuple({4}) + "R" + integer(7) + "b.";
        const Pickle pickle(bytes);
        QVERIFY(pickle.root().callable->isGlobal("shapes", "Circle"));
        QCOMPARE((*pickle.root().arguments)[0].asInteger(), 4);
        QCOMPARE(pickle.root().state->asInteger(), 7);
    }

    void locatesATensorInItsStorage() {
        QCOMPARE(indexOf(dict("w", tensor(6, {2, 3}, {3, 1}))).at("w").offset, 124);
        const std::string view = "(" + text("1") + integer(4) + integer(8) + "t";
        QCOMPARE(indexOf(dict("w", tensor(2, {6}, {1}, "0", view))).at("w").offset, 124);
        VERIFY_CONTAINS(complaint([&] { indexOf(dict("w", tensor(3, {6}, {1}, "0", view))); }), "outside");
    }

    void readsTheOrderedDictOfPython2() {
        const std::string pairs = "]](U\x01w" + tensor(0, {12}, {1}) + "ea";
        QVERIFY(indexOf("ccollections\nOrderedDict\nq\x01" + pairs + "\x85R").contains("w"));
    }

    void skipsACyclicDict() {
        const std::string bytes = "}\x94(" + text("model") + "h\0"s + text("w") + tensor(0, {}, {}) + "u";
        QCOMPARE(indexOf(bytes).size(), 1U);
    }

    void releasesVeryDeepValues() {
        const std::string bytes = "N" + repeated("\x85", 500'000) + ".";
        QCOMPARE(Pickle(bytes).values().size(), 500'001U);
    }

    void refuses_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const std::string& bytes, const char* message) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes) << message;
        };
        constexpr int64_t huge = int64_t{1} << 62;
        row("an empty stack", "", "a value is missing");
        row("a value below the mark", "N(\x85", "a value is missing");
        row("no mark", "Nt", "a mark is missing");
        row("a key alone", "}(Nu", "a key has no value");
        row("appending to a number", "K\x01Na", "cannot be added to");
        row("an unset memo", "h\x05", "a value that it lacks");
        row("a distant memo", "Nr\xff\xff\xff\xff", "skips ahead");
        row("endless text", "\x8d" + repeated("\xff", 8), "cut short");
        row("an extension code", "\x82\x01", "0x82 is not known");
        row("a later protocol", "\x80\x06N", "protocol 6");
        row("too many instructions", "N" + repeated("20", 3'000'000), "instructions");
        row("deep nesting", dict("w", "N" + repeated("\x85", 100)), "nests more than");
        row("a billion tuples", dict("w", doublingTuples(30)), "unfolds");
        row("one name twice", "}(" + repeated(text("w") + tensor(0, {}, {}), 2) + "u", "two tensors named w");
        row("an absent storage", dict("w", tensor(0, {1}, {1}, "1")),
            "at the tensor w, its storage is missing");
        row("one element too far", dict("w", tensor(7, {2, 3}, {3, 1})), "outside its storage");
        row("a stride too long", dict("w", tensor(0, {2}, {12})), "outside its storage");
        row("a negative offset", dict("w", tensor(-1, {1}, {1})), "outside its storage");
        row("an offset that overflows", dict("w", tensor(huge, {1}, {1})), "outside its storage");
        row("a negative stride", dict("w", tensor(5, {2}, {-1})), "strides do not fit");
        row("strides that overflow", dict("w", tensor(0, {1025}, {huge / 256})), "strides do not fit");
        row("too few strides", dict("w", tensor(0, {2, 2}, {1})), "strides do not fit");
        row("sides that overflow", dict("w", tensor(0, {0, huge, huge}, {0, 0, 0})), "shape does not fit");
    }

    void refuses() {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, message);
        VERIFY_CONTAINS(complaint([&] { indexOf(bytes.toStdString()); }), message.toStdString());
    }
};

REGISTER_TEST(TestPickle)

}  // namespace tst_pickle

#include "tst_pickle.moc"
