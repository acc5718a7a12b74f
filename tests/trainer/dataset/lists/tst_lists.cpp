#include <QStringEncoder>

#include "tests/support/testing.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/lists/clip_list.h"

namespace tst_lists {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// "path|caption|first-end|xRepeats" for each row, with only the parts that it has, or "!error".
std::string rowsOf(const std::string& text, const ScanOptions& options = {}) {
    const Scratch folder;
    std::string rows;
    const auto describe = [&](const ListEntry& row) {
        rows += row.error.empty() ? row.path : fmt::format("!{} {}", row.line, row.error);
        if (row.caption) rows += "|" + *row.caption;
        if (row.hasRange()) rows += fmt::format("|{}-{}", row.firstFrame, row.endFrame.value_or(-1));
        rows += row.repeats > 1 ? fmt::format("|x{};", row.repeats) : ";";
    };
    try {
        for (const std::string& remark : readClipList(folder.write("list", text), options, describe))
            rows += "?" + remark;
    } catch (const BadInput& error) {
        return error.what();
    }
    return rows;
}

std::string wide(const std::string& text) {
    QStringEncoder encode(QStringEncoder::Utf16LE, QStringEncoder::Flag::WriteBom);
    return QByteArray(encode(QString::fromStdString(text))).toStdString();
}

/// Written with single quotes, since moc cannot read raw strings.
std::string json(const std::string& text) {
    return replaceAll(text, "'", "\"");
}

void addColumns() {
    QTest::addColumn<QByteArray>("text");
    QTest::addColumn<QByteArray>("expected");
}

void row(const char* name, const std::string& text,
         const char* expected = "a b.mp4|café, \"hot\";c.mp4|dog;") {
    QTest::newRow(name) << QByteArray::fromStdString(text) << QByteArray(expected);
}

}  // namespace

class TestLists : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsEachForm_data() {
        addColumns();
        const std::string rows = "a b.mp4,\"café, \"\"hot\"\"\"\nc.mp4,dog\n";
        const std::string clean = "file_name,text\n" + rows;
        row("plain", clean);
        row("byte-order mark", "\uFEFF" + clean);
        row("CR LF", replaceAll(clean, "\n", "\r\n"));
        row("CR", replaceAll(clean, "\n", "\r"));
        row("no last line end", trimmed(clean));
        row("UTF-16", wide(clean));
        row("header as words", " File Name , TEXT \n" + rows);
        row("empty rows", "\n,\nfile_name,text,\n\n" + rows + " \n,,\n");
        row("code fence", "```csv\n" + clean + "```\n");
        row("semicolons", "sep=;\npath;caption\na b.mp4;café, \"hot\"\nc.mp4; \"dog\" \n");
        row("tabs, reversed", "prompt\tvideo\ncafé, \"hot\"\ta b.mp4\ndog\tc.mp4\n");
        const std::string first = json(R"({'path':'a b.mp4','text':'caf\u00e9, \'hot\'','x':{'path':[]}})");
        const std::string second = json("{'Caption':['dog'],'file':'c.mp4'}");
        row("JSON Lines", first + "\n\n" + second);
        row("JSON Lines in UTF-16", wide(first + "\r\n" + second));
        row("JSON array", "[\n  " + first + ",\n" + second + "]");
        row("JSON with paths for keys",
            json(R"({'a b.mp4': ['caf\u00e9, \'hot\''], 'c.mp4': {'text': 'dog', 'path': 'x'}})"));
        row("several captions", json("{'path':'a.mp4','text':['a\\nb','c']}"), "a.mp4|a b\nc;");
        row("a title", "Video\n\npath,text\na.mp4,cat\n",
            "a.mp4|cat;?line 1 is above the header, and is passed over");
        row("line break", "path,text\r\na.mp4,\"one\r\n\r\ntwo\"\r\nb.mp4,\r\n", "a.mp4|one\n\ntwo;b.mp4;");
        row("quoted title in text", "path\ttext\na.mp4\t\"Jaws\" poster\n", "a.mp4|\"Jaws\" poster;");
        row("WebVid", "videoid,contentUrl,page_dir,name\n1066,https://x/1.mp4,0_50,cat\n", "1066|cat;");
        row("Panda", "path,qwen_response\nclips/1,cat\n", "clips/1|cat;");
        row("range and repeats", "path,start_frame,end_frame,repeats\na.mp4,2.0,1E+01,3\n", "a.mp4|2-10|x3;");
        row("VideoMAE, commas", "a.mp4,0\nb,c.mp4,1\n\nd,2\n", "a.mp4;b,c.mp4;d;");
        row("VideoMAE, four fields", "my clips/a 1.mp4 7 3 20\nb,c.mp4 7 0 -1 \n",
            "my clips/a 1.mp4|3-20;b,c.mp4;");
        row("VideoMAE, six fields", "k400 a b.mp4 7 3 20 300\nssv2  42  1 0 9 9\n", "a b.mp4|3-20;42|0-9;");
        row("VideoMAE, each row in one cell", "\"a 1.mp4 7 3 20\"\nb.mp4 7 0 9,,\n\"c,d.mp4 7 1 9\";\n",
            "a 1.mp4|3-20;b.mp4|0-9;c,d.mp4|1-9;");
        row("VideoMAE v2", "a.mp4 0 -1\nb.mp4 5\n", "a.mp4;b.mp4;");
        row("paths alone", "a b.mp4\nc.mp4\n", "a b.mp4;c.mp4;");
    }

    void readsEachForm() {
        QFETCH(QByteArray, text);
        QTEST(QByteArray::fromStdString(rowsOf(text.toStdString())), "expected");
    }

    void namesWhatIsAmbiguous_data() {
        addColumns();
        row("unquoted comma", "path,text\na.mp4,one, two\n", "!2 the row has 3 cells and the header 2");
        row("open quote", "path,text\na.mp4,\"one\nb.mp4,two\n", "line 2 opens a quote");
        row("quote closed by another row", "path,text\na.mp4,\"one\nb.mp4,12\"\n", "line 2 opens a quote");
        row("unknown columns", "id,where,words\n1,a.mp4,cat\n", "data.path_column to one of: id,where,words");
        row("unknown caption column", "path,words\na.mp4,cat\n", "none of its columns (path, words)");
        row("two caption columns", "path,name,caption\na.mp4,n,c\n",
            "a.mp4|c;?captions are read from the column caption, not name");
        row("a column twice", "path,text,Text\na.mp4,a,b\n", "two columns are called text");
        row("seconds or frames", "path,text,start,end\na.mp4,a,1,2\n", "the column start is not used");
        row("thousand or one", "path;repeats\na.mp4;1.000\n", "!2 its repeat count is \"1.000\"");
        row("range backwards", "a.mp4 0 9 3\n", "!1 its end frame is \"3\"");
        row("two numbers", "a.mp4 3 20\n", "!1 the row is none of");
        row("no header", "a.mp4,cat\n", "a.mp4|cat;?it has no header");
        row("a spoilt label", "a.mp4,n/a\nb.mp4,1\nc.mp4,2\n", "!1 its label is \"n/a\"");
        row("a number among captions", "a.mp4,1984\nb.mp4,cat\nc.mp4,dog\n", "a.mp4|1984;");
        row("broken JSON", "{\"path\":\"a.mp4\"}\n{\"path\":\n", "a.mp4;!2 the row is not valid JSON");
        row("numbers for captions", json("{'path':'a.mp4','text':['a',1]}"), "its caption is neither");
        row("several paths", json("{'path':['a.mp4','b.mp4']}"), "its path is a list");
        row("a caption with parts", json("{'path':'a.mp4','text':{'en':'a'}}"), "its caption is neither");
        row("not a record", json("{'path':'a.mp4'}\n['b.mp4']\n7"),
            "a.mp4;!2 the row is not valid JSON: a record");
        row("Cyrillic code page", "path,text\na.mp4,\xEA\xEE\xF8\xEA\xE0\n",
            "list is not UTF-8 text; set data.encoding");
        row("mixed encodings", "path,text\na.mp4,café \xE9\n", "list is not UTF-8 text");
        row("workbook", "PK\3\4....", "save the list as CSV");
        row("endless row", "path\n" + std::string(3 << 20, 'a'), "line 2 is longer than 1 MiB");
        row("empty", "\n", "it is empty");
    }

    void namesWhatIsAmbiguous() {
        QFETCH(QByteArray, text);
        QFETCH(QByteArray, expected);
        VERIFY_CONTAINS(rowsOf(text.toStdString()), expected.toStdString());
    }

    void readsTheColumnsThatAreNamed() {
        const std::string text = "path,where,text,Words\nx,a.mp4,y,cat\n";
        QCOMPARE(rowsOf(text, {.pathColumn = "where", .captionColumn = "words"}), "a.mp4|cat;");
        VERIFY_CONTAINS(rowsOf(text, {.captionColumn = "story"}), "no column called story");
    }

    void readsAWholeListInTheEncodingThatIsNamed() {
        // In GBK the first caption happens to be valid UTF-8, and the second byte of the last is a backslash.
        const std::string table = "path,text\na.mp4,\xC3\xA8\nb.mp4,\xB9\xB7\n";
        QCOMPARE(rowsOf(table, {.encoding = "gbk"}), "a.mp4|猫;b.mp4|狗;");
        QCOMPARE(rowsOf(json("{'path':'a.mp4','text':'\x95\x5C'}"), {.encoding = "cp932"}), "a.mp4|表;");
        QCOMPARE(rowsOf("path,text\na.mp4,猫\n", {.encoding = "gbk"}), "a.mp4|猫;");
    }

    void losesNoRowBetweenBuffers() {
        std::string text = "path,text\r\n";
        std::string expected;
        for (int i = 0; i < 60'000; ++i) {
            text += fmt::format("{}.mp4,\"é\r\n{}\"\r\n", i, i % 7);
            expected += fmt::format("{}.mp4|é\n{};", i, i % 7);
        }
        QVERIFY(rowsOf(text) == expected);
    }
};

REGISTER_TEST(TestLists)

}  // namespace tst_lists

#include "tst_lists.moc"
