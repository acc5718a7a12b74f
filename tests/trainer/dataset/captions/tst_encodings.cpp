#include "tests/support/scan_results.h"
#include "trainer/dataset/captions/conversion.h"
#include "trainer/dataset/dataset_overview.h"
#include "trainer/dataset/undecodable.h"

namespace tst_encodings {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr auto polish = "\xBF\xF3\xB3ty pies w \xA3odzi";  // in Windows-1250

}  // namespace

class TestEncodings : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void nothingIsGuessed_data() {
        QTest::addColumn<QByteArray>("file");
        QTest::addColumn<QByteArray>("content");
        const auto row = [](const char* file, const std::string& pattern) {
            QTest::newRow(file) << QByteArray(file)
                                << QByteArray::fromStdString(replaceAll(jsonText(pattern), "@", polish));
        };
        row("a.txt", "@\r\n");
        row("a.json", "{'caption': '@'}");
        row("captions.json", "{'a.mp4': ['@']}");
        row("metadata.json", "[{'video': 'a.mp4', 'prompt': '@'}]");
        row("metadata.jsonl", "{'video': 'a.mp4', 'prompt': '@'}");
        row("metadata.csv", "path,text\na.mp4,@\n");
        row("prompt.txt", "@\n");
    }

    void nothingIsGuessed() {
        QFETCH(QByteArray, file);
        QFETCH(QByteArray, content);
        const ScannedFolder folder{"a.mp4"};
        folder.write("videos.txt", "a.mp4");
        folder.write(file.toStdString(), content.toStdString());
        VERIFY_CONTAINS(folder.clips(), file.toStdString() + " is not UTF-8 text; set data.encoding");
        QCOMPARE(folder.clips({.encoding = "windows-1250"}), "a.mp4=żółty pies w Łodzi");

        const Conversion conversion = planConversion(folder / file.toStdString(), "windows-1250");
        VERIFY_CONTAINS(conversion.preview, "żółty pies w Łodzi");
        applyPatches(std::vector{conversion.patch.value_or(FilePatch())});
        QCOMPARE(folder.clips(), "a.mp4=żółty pies w Łodzi");
    }

    void unicodeIsReadAsItIsBesideTheNamedEncoding() {
        using namespace std::string_literals;
        const ScannedFolder folder{"a.mp4", "b.mp4", "c.mp4"};
        folder.write("a.txt", polish);
        folder.write("b.txt", "żółw");
        folder.write("c.txt", "\xFF\xFE\x7C\x01");
        QCOMPARE(folder.clips({.encoding = "cp1250"}), "a.mp4=żółty pies w Łodzi; b.mp4=żółw; c.mp4=ż");
        folder.write("c.txt", "o\0k\0"s);
        VERIFY_CONTAINS(folder.clips({.encoding = "cp1250"}),
                        "NUL bytes, as unmarked UTF-16 and damaged files do) is neither UTF-8 nor cp1250");
        QCOMPARE(decodeText("o\0k\0"s, "utf-16le"), "ok");
        QCOMPARE(decodeText("\xEB\xEC\xE1", "windows-1255"), "כלב");
    }

    void everySuchFileIsNamedToTheViewer() {
        const ScannedFolder folder{"a.mp4", "b.mp4", "c.mp4", "sub/d.mp4"};
        folder.write("a.txt", polish);
        folder.write("c.txt", polish);
        folder.write("sub/metadata.csv", std::string("path,text\nd.mp4,") + polish);
        const Config config = quickDemo({"data.path=" + folder.path().string()});
        try {
            inspectDataset(config, {});
            QFAIL("nothing thrown");
        } catch (const EncodingError& error) {
            QCOMPARE(error.files(),
                     (TextList{folder / "a.txt", folder / "c.txt", folder / "sub/metadata.csv"}));
            QCOMPARE(error.problems().at(0).key, "data.encoding");
        }
        for (const std::string name : {"polish", "cp1250//IGNORE"})
            VERIFY_CONTAINS(complaint([&] { inspectDataset(config.with("data.encoding", name), {}); }),
                            "no encoding is called " + name);
    }

    void aRecipeWithoutCaptionsDoesNotStopForThem() {
        const ScannedFolder folder{"a.mp4"};
        folder.write("a.txt", polish);
        QCOMPARE(folder.clips({.usesCaptions = false}), "a.mp4");
    }
};

REGISTER_TEST(TestEncodings)

}  // namespace tst_encodings

#include "tst_encodings.moc"
