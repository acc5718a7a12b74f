#include "tests/support/scan_results.h"
#include "trainer/dataset/captions/trigger_word.h"

namespace tst_caption_layouts {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestCaptionLayouts : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void findsTheCaptionOfAClip_data() {
        QTest::addColumn<QByteArray>("clip");
        QTest::addColumn<QByteArray>("file");
        QTest::addColumn<QByteArray>("content");
        const auto row = [](const char* name, const char* clip, const char* file,
                            const char* content = "a dog") {
            QTest::newRow(name) << QByteArray(clip) << QByteArray(file)
                                << QByteArray::fromStdString(jsonText(content));
        };
        row("another case", "Dog.MP4", "dog.txt");
        row("another case, not ASCII", "ŻÓŁW.mp4", "żółw.Txt");
        row("decomposed by macOS", "cafe\u0301.mp4", "caf\u00e9.txt");
        row("narrow space", "at 9\u202FAM.mp4", "at 9 AM.txt");
        row("space before the dot", "a.mp4", "a .txt");
        row("extension that Notepad hid", "a.mp4", "a.txt.txt");
        row("dots in the name", "take.1.mp4", "Take.1.mp4.txt");
        row("folder of captions", "videos/a.mp4", "captions/a.txt");
        row("folder of captions within", "videos/a.mp4", "videos/captions/a.txt");
        row("JSON from Python", "a.mp4", "a.json", "{'score': NaN, 'low': -Infinity, 'caption': 'a dog'}");
        row("JSON with a null", "a.mp4", "a.json", "{'caption': null, 'text': false, 'prompt': 'a dog'}");
        row("column called captions", "a.mp4", "metadata.csv", "path,captions\na.mp4,a dog\n");
        row("JSON", "a.mp4", "a.json", "{'id': 7, 'caption': 'a dog'}");
        row("JSON after the whole name", "a.png", "a.png.JSON", "\uFEFF{\r\n 'Prompt': ['a dog']\r\n}");
        row("JSON from a chat", "a.mp4", "a.json", "```json\r\n{'caption': 'a dog'}\r\n```\r\n");
        row("captions.json with comments", "a.mp4", "captions.json", "// {mine}\n{'a.mp4': 'a dog'}\n// end");
        row("metadata.json from a chat", "a.mp4", "metadata.json",
            "```\n[{'video': 'a.mp4', 'text': 'a dog'}]\n```");
        row("JSON text", "a.mp4", "a.json", "'a dog'");
        row("captions.json", "a.mp4", "captions.json", "{'a.mp4': ['a dog']}");
        row("captions.json, indented", "v/a.mp4", "Captions.json", "{\n  'V\\\\A.mp4': 'a dog'\n}\n");
        row("captions.json as an array", "a.png", "captions.json",
            "[{'file_name': 'a.png', 'caption': 'a dog'}]");
        row("metadata.json", "a.mp4", "metadata.json", "[{'video': 'a.mp4', 'prompt': 'a dog'}]");
        row("metadata.json in lines", "a.mp4", "metadata.json", "{'video': 'a.mp4', 'prompt': 'a dog'}\n");
        row("kohya's metadata", "a.png", "metadata.json", "{'a': {'caption': 'a dog', 'tags': 'x'}}");
        row("row in another case", "Sub/Dog.mp4", "metadata.csv", "path,text\nsub/dog.MP4,a dog\n");
    }

    void findsTheCaptionOfAClip() {
        QFETCH(QByteArray, clip);
        QFETCH(QByteArray, file);
        QFETCH(QByteArray, content);
        const ScannedFolder folder{clip.toStdString()};
        folder.write(file.toStdString(), content.toStdString());
        QCOMPARE(folder.clips(), clip.toStdString() + "=a dog");
        QCOMPARE(folder.skipped() + folder.warnings(), "");
    }

    void takesNoCaptionThatIsAnotherClips() {
        const ScannedFolder folder{"Dog.mp4", "dog.mp4", "Cat.mp4", "take.1.mp4"};
        folder.write("dog.txt", "small");
        folder.write("cat.txt", "one");
        folder.write("CAT.txt", "another");
        folder.write("take.2.txt", "second");
        QCOMPARE(folder.clips(), "Dog.mp4; dog.mp4=small; take.1.mp4");
        VERIFY_CONTAINS(folder.skipped(), "Cat.mp4: its caption could be CAT.txt or cat.txt");
        VERIFY_CONTAINS(folder.warnings(), "no caption is read from take.2.txt;");
    }

    void takesNoCaptionFromAFolderThatIsAnotherClips() {
        const ScannedFolder folder{"images/1.png", "videos/1.mp4", "videos/Dog.mp4", "videos/dog.mp4"};
        folder.write("captions/1.mp4.txt", "moves");
        folder.write("captions/dog.txt", "small");
        QCOMPARE(folder.clips(), "images/1.png; videos/1.mp4=moves; videos/Dog.mp4; videos/dog.mp4=small");
    }

    void passesOverJsonOfOtherTools() {
        for (const char* content : {"{'text': ' Thanks for watching!', 'segments': []}", "{'text': false}",
                                    "{'prompt': {'3': {'class_type': 'KSampler'}}}", "{'texture': NaN}",
                                    "{'caption': null}", "{'place': 'M\xFCnchen'}"}) {
            const ScannedFolder folder{"a.mp4"};
            folder.write("a.json", jsonText(content));
            QCOMPARE(folder.clips(), "a.mp4");
            VERIFY_CONTAINS(folder.warnings(), "no caption is read from a.json");
        }
    }

    void passesOverMetadataThatHasNoCaptions() {
        for (const char* content :
             {"{'name': 'dogs', 'videos': 2}", "{'name': 'dogs', 'videos': 'my own'}", "{'videos/a.mp4': 16}",
              "[{'file': 'videos/a.mp4', 'name': 'a', 'fps': 25}]"}) {
            const ScannedFolder folder{"videos/a.mp4", "b.mp4"};
            folder.write("metadata.json", jsonText(content));
            QCOMPARE(folder.clips(), "b.mp4; videos/a.mp4");
            VERIFY_CONTAINS(folder.warnings(), "metadata.json: it is not read as the folder's list");
            folder.write("captions.json", jsonText("{'b.mp4': 'a bird'}"));
            QCOMPARE(folder.clips(), "b.mp4=a bird; videos/a.mp4");
        }
    }

    void aClipInTwoListsTrainsOnce() {
        const auto clipsWith = [](const char* outer, const char* inner) {
            const ScannedFolder folder{"train/a.mp4"};
            const auto list = [&](const std::string& file, const char* path, const char* caption) {
                folder.write(file, jsonText(fmt::format("{{'path': '{}', 'text': '{}'}}\n", path, caption)));
            };
            list(outer, "train/a.mp4", "outer");
            list(std::string("train/") + inner, "a.mp4", "inner");
            return folder.clips();
        };
        QCOMPARE(clipsWith("metadata.jsonl", "captions.json"), "train/a.mp4=outer");
        QCOMPARE(clipsWith("metadata.json", "captions.json"), "train/a.mp4=outer");
        QCOMPARE(clipsWith("captions.json", "metadata.jsonl"), "train/a.mp4=inner");
    }

    void takesNoOtherJsonForCaptions() {
        const ScannedFolder folder{"a.mp4", "b.mp4", "c.mp4", "d.mp4"};
        folder.write("a.json", jsonText("{'name': 'upload 7', 'description': 'subscribe!'}"));
        folder.write("b.json", "[[0.5, NaN]]");
        folder.write("c.json", jsonText("{'caption': 'a dog',}"));
        folder.write("d.json", jsonText("{'caption': 'from JSON'}"));
        folder.write("d.txt", "from text");
        folder.write("metadata.json", jsonText("{'version': 2, 'author': 'me'}"));
        QCOMPARE(folder.clips(), "a.mp4; b.mp4; d.mp4=from text");
        VERIFY_CONTAINS(folder.skipped(), "c.mp4: cannot read c.json: it is not valid JSON");
        VERIFY_CONTAINS(folder.warnings(),
                        "metadata.json: it is not read as the folder's list: it names no clip");
        VERIFY_CONTAINS(folder.warnings(), "no caption is read from a.json, b.json");
        VERIFY_CONTAINS(folder.clips({.captionColumn = "description"}), "a.mp4=subscribe!");
    }

    void aListThatWasFoundGivesWayToCaptionFiles() {
        const ScannedFolder folder{"a.mp4", "b.mp4", "c.mp4", "d.mp4"};
        folder.write("b.txt", "own");
        folder.write("c.txt", "unlisted");
        folder.write("captions.json", jsonText("{'a.mp4': ['one', 'two'], 'b.mp4': 'listed'}"));
        QCOMPARE(folder.clips(), "a.mp4=one\ntwo (alternatives); b.mp4=own; c.mp4=unlisted; d.mp4");
        VERIFY_CONTAINS(folder.warnings(), "captions.json: 1 clip has another caption in a file of its own");
        QCOMPARE(folder.clips({}, "captions.json"), "a.mp4=one\ntwo (alternatives); b.mp4=listed");
        fs::rename(folder / "captions.json", folder / "metadata.json");
        QCOMPARE(folder.skipped(), "d.mp4: the folder's list does not name it, and it has no caption file\n");
        folder.write("metadata.json", jsonText("{'a.mp4': 'one' 'b.mp4': 'two'}"));
        VERIFY_CONTAINS(folder.clips(), "cannot read the list metadata.json: it is not valid JSON");
    }

    void pairsTwoLists_data() {
        QTest::addColumn<QByteArray>("paths");
        QTest::addColumn<QByteArray>("prompts");
        QTest::addColumn<QByteArray>("expected");
        const auto row = [](const char* name, const char* paths, const char* prompts,
                            const char* expected = "videos/1, b.mp4=a dog, \"Rex\"; videos/0.mp4=a cat") {
            QTest::newRow(name) << QByteArray(paths) << QByteArray(prompts) << QByteArray(expected);
        };
        const char* paths = "videos/1, b.mp4\nvideos/0.mp4\n";
        row("plain", paths, "a dog, \"Rex\"\na cat");
        row("from Windows", "\uFEFF\"videos\\1, b.mp4\"\r\n.\\videos\\0.mp4 \r\n\r\n",
            "\uFEFFa dog, \"Rex\"\r\na cat\r\n");
        row("spaced out", paths, "\na dog, \"Rex\"\n\na cat\n\n");
        row("a blank caption", paths, "\na cat\n", "videos/1, b.mp4; videos/0.mp4=a cat");
        row("a missing line", paths, "a cat\n", "videos.txt has 2 paths and prompt.txt has 1 caption");
        row("a wrapped line", paths, "a dog\nthat runs\na cat\n",
            "videos.txt has 2 paths and prompt.txt has 3");
    }

    void pairsTwoLists() {
        QFETCH(QByteArray, paths);
        QFETCH(QByteArray, prompts);
        QFETCH(QByteArray, expected);
        const ScannedFolder folder{"videos/0.mp4", "videos/1, b.mp4", "images/0.png"};
        folder.write("videos.txt", paths.toStdString());
        folder.write("prompt.txt", prompts.toStdString());
        folder.write("images.txt", "images/0.png\n");
        for (const char* source : {".", "videos.txt", "prompt.txt"}) {
            VERIFY_CONTAINS(folder.clips({}, source), expected.toStdString());
            QVERIFY(folder.clips({}, source).find("0.png") == std::string::npos);
        }
    }

    void pairsNoListsThatAreNotAPair() {
        const ScannedFolder folder{"a.mp4", "b.mp4"};
        folder.write("videos.txt", "a.mp4\nb.mp4\n");
        folder.write("captions.txt", "b.mp4\ta bird\na.mp4\tan ant\n");
        QCOMPARE(folder.clips({}, "captions.txt"), "b.mp4=a bird; a.mp4=an ant");
        QCOMPARE(folder.clips(), "a.mp4; b.mp4");

        folder.write("prompts.txt", "one\ntwo\nthree\n");
        folder.write("a.txt", "an ant");
        VERIFY_CONTAINS(folder.clips(), "cannot be paired");
        QCOMPARE(folder.clips({.usesCaptions = false}), "a.mp4=an ant; b.mp4");
        folder.write("b.txt", "a bird");
        for (const char* source : {".", "videos.txt"})
            QCOMPARE(folder.clips({}, source), "a.mp4=an ant; b.mp4=a bird");
    }

    void warnsOfABlankLineThatMayShiftCaptions() {
        const ScannedFolder folder{"a.mp4", "b.mp4", "c.mp4"};
        folder.write("videos.txt", "a.mp4\nb.mp4\nc.mp4\n");
        folder.write("prompt.txt", "an ant\n\na cat\nthat naps\n");
        VERIFY_CONTAINS(folder.warnings(), "line 2 of prompt.txt is blank");
        folder.write("prompt.txt", "an ant\n\na bird\n\na cat\n");
        QCOMPARE(folder.warnings(), "");
    }

    void clipsMayBeCalledAsTheListsAre() {
        const ScannedFolder folder{"video.mp4", "prompt.mp4"};
        folder.write("video.txt", "a dog");
        folder.write("prompt.txt", "a cat");
        QCOMPARE(folder.clips(), "prompt.mp4=a cat; video.mp4=a dog");
    }

    void linesAreOneCaptionUnlessASettingSaysOtherwise() {
        const ScannedFolder folder{"a.mp4"};
        folder.write("a.txt", "a dog\r\n\r\ndog, grass\r\n");
        QCOMPARE(folder.clips(), "a.mp4=a dog\n\ndog, grass");
        VERIFY_CONTAINS(folder.warnings(), "set data.caption_lines to alternatives");
        QCOMPARE(
            folder.warnings({.captionLines = "together"}) + folder.warnings({.captionLines = "alternatives"}),
            "");
        VERIFY_CONTAINS(folder.clips({.captionLines = "alternatives"}), "(alternatives)");
        QCOMPARE(alternativesOf("a dog\n\ndog, grass", true), (TextList{"a dog", "dog, grass"}));
        QCOMPARE(countWords("a dog\n\ndog, grass", true), 3);
    }

    void folderNamesGiveRepeatsOnlyIfASettingSaysSo() {
        const ScannedFolder folder{"10_zxq dog/a.mp4", "10_zxq dog/more/b.mp4", "1_dog/c.mp4", "0_off/d.mp4",
                                   "3_e.mp4"};
        folder.write("10_zxq dog/a.txt", "runs");
        QCOMPARE(folder.clips(),
                 "0_off/d.mp4; 10_zxq dog/a.mp4=runs; 10_zxq dog/more/b.mp4; 1_dog/c.mp4; 3_e.mp4");
        VERIFY_CONTAINS(folder.warnings(),
                        "repeats: 10_zxq dog, 1_dog; if they are, as in kohya's trainers, set "
                        "data.folder_repeats to apply");
        QCOMPARE(folder.clips({.folderRepeats = "apply"}),
                 "10_zxq dog/a.mp4=runs x10; 10_zxq dog/more/b.mp4=zxq dog x10; 1_dog/c.mp4=dog; 3_e.mp4");
        VERIFY_CONTAINS(folder.skipped({.folderRepeats = "apply"}), "its folder 0_off gives it 0 repeats");
        QCOMPARE(folder.warnings({.folderRepeats = "ignore"}), "");
        QCOMPARE((ScannedFolder{"01_beach/a.mp4", "2024_trip/b.mp4"}.warnings()), "");
    }

    void theTriggerWordTakesItsPlace() {
        const TriggerWord zxq{"zxq"};
        QCOMPARE(zxq.applyTo("a photo of [trigger] on a lawn"), "a photo of zxq on a lawn");
        QCOMPARE(zxq.applyTo("[Trigger] and [TRIGGER] [x]"), "zxq and zxq [x]");
        QCOMPARE(TriggerWord{"[trigger]2"}.applyTo("a [trigger]"), "a [trigger]2");
        QCOMPARE((TriggerWord{"zxq", false}.applyTo("a [trigger]")), "zxq, a [trigger]");
        QVERIFY(TriggerWord().isMissingFor("a [trigger]") && !zxq.isMissingFor("a [trigger]"));
    }
};

REGISTER_TEST(TestCaptionLayouts)

}  // namespace tst_caption_layouts

#include "tst_caption_layouts.moc"
