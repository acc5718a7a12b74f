#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/scan_results.h"
#include "trainer/base/text/encoding.h"
#include "trainer/dataset/dataset_overview.h"

namespace tst_caption_edits {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// A folder with the clips a.mp4, b.mp4 and c.mp4.
struct Clips : Scratch {
    Clips() {
        writeClip(*this / "a.mp4");
        for (const char* name : {"b.mp4", "c.mp4"}) fs::copy(*this / "a.mp4", *this / name);
    }

    CaptionStore open(const fs::path& name = {}) const {
        return *inspectDataset(
                    quickDemo({"data.path=" + (*this / name).string(), "data.encoding=" + encoding}),
                    {.latentChannels = 4})
                    .captionStore;
    }
    std::string bytes(const fs::path& name) const { return readForEditing(*this / name).value_or("absent"); }
    int64_t count() const { return std::distance(fs::directory_iterator(path()), {}); }

    std::string encoding = "windows-1252";
};

std::string captions(const CaptionStore& captionStore) {
    std::string all;
    for (int64_t clip = 0; clip < captionStore.clips().size(); ++clip)
        all.append(captionStore.caption(clip)).append("|");
    return all;
}

void undo(CaptionStore& captionStore, std::vector<FilePatch> patches) {
    for (FilePatch& patch : patches) patch = patch.reversed();
    captionStore.apply(patches);
}

QByteArray inEncoding(const char* text, const char* encoding) {
    return QByteArray::fromStdString(encodeText(text, encoding).value_or("unencodable"));
}

}  // namespace

class TestCaptionEdits : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void changesOnlyTheCaption_data() {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<QByteArray>("before");
        QTest::addColumn<QByteArray>("caption");  // for b.mp4
        QTest::addColumn<QByteArray>("after");
        const auto row = [](const char* what, const char* name, const char* before, const char* caption,
                            const char* after, const char* encoding = "UTF-8") {
            QTest::newRow(what) << QByteArray(name) << inEncoding(before, encoding) << QByteArray(caption)
                                << inEncoding(after, encoding);
        };
        row("caption file", "b.txt", " old \n\n", "new", " new \n\n");
        row("lines of a caption file", "b.txt", "\uFEFFone\r\ntwo\r\n", "one\n2\n3",
            "\uFEFFone\r\n2\r\n3\r\n");
        row("empty caption file", "b.caption", "", "new", "new");
        row("caption file in UTF-16", "b.mp4.txt", "\uFEFFold\r\n", "猫 🐈", "\uFEFF猫 🐈\r\n", "UTF-16LE");
        row("caption file in Windows-1252", "b.txt", "café", "thé’s", "thé’s", "WINDOWS-1252");
        row("caption file in another case", "B.Txt", "old", "new", "new");
        row("JSON caption file", "b.json", "{\"n\": 1, \"Caption\": \"old\"}\n", "a \"b\"",
            "{\"n\": 1, \"Caption\": \"a \\\"b\\\"\"}\n");
        row("alternatives", "b.json", "{\"text\": [\n  \"x\",\n  \"y\"\n]}", "1\n2\n3",
            "{\"text\": [\n  \"1\",\n  \"2\",\n  \"3\"\n]}");
        const auto json = [&](const char* what, const char* name, const char* before, const char* caption,
                              const char* after) {
            row(what, name, jsonText(before).c_str(), caption, jsonText(after).c_str());
        };
        json("captions.json", "captions.json", "{'a.mp4': ['x'], 'b.mp4': ['y']}", "1\n2",
             "{'a.mp4': ['x'], 'b.mp4': ['1', '2']}");
        json("no alternatives yet", "captions.json", "{'a.mp4': 'x', 'b.mp4': []}", "z",
             "{'a.mp4': 'x', 'b.mp4': ['z']}");
        json("records by name", "metadata.json", "{'a': {'caption': 'x'}, 'b': {}}", "z",
             "{'a': {'caption': 'x'}, 'b': {'caption': 'z'}}");
        json("beside what is no caption", "b.json", "{'caption': null, 'score': NaN, 'prompt': 'y'}", "z",
             "{'caption': null, 'score': NaN, 'prompt': 'z'}");
        row("other columns", "l.csv", "id,path,text,n\n1,a.mp4,\"x\",07\n2,b.mp4,y,08\n", "z",
            "id,path,text,n\n1,a.mp4,\"x\",07\n2,b.mp4,z,08\n");
        row("needs quotes", "l.csv", "path,text\r\na.mp4,x\r\nb.mp4,y", "a \"b\", c\nd",
            "path,text\r\na.mp4,x\r\nb.mp4,\"a \"\"b\"\", c\r\nd\"");
        row("keeps quotes and padding", "l.csv", "path, text\na.mp4, x\nb.mp4,  \"y\" \n", "z",
            "path, text\na.mp4, x\nb.mp4,  \"z\" \n");
        row("cells of several lines", "l.csv",
            "path,text\r\na.mp4,\"x\n\nx\"\r\nb.mp4,\"y\ny\"\r\nc.mp4,w\r\n", "1\n2\n3",
            "path,text\r\na.mp4,\"x\n\nx\"\r\nb.mp4,\"1\n2\n3\"\r\nc.mp4,w\r\n");
        row("short row", "l.tsv", "path\tn\ttext\ra.mp4\t1\tx\rb.mp4\r", "y, z",
            "path\tn\ttext\ra.mp4\t1\tx\rb.mp4\t\ty, z\r");
        row("title, gaps and rows left out", "l.csv",
            "\uFEFFMy clips\n\ntext;path\nq;gone.mp4\n;\nx;a.mp4\n\ny;b.mp4\n", "z;",
            "\uFEFFMy clips\n\ntext;path\nq;gone.mp4\n;\nx;a.mp4\n\n\"z;\";b.mp4\n");
        row("no header", "l.csv", "a.mp4,x\nb.mp4,y\n", "z, z", "a.mp4,x\nb.mp4,\"z, z\"\n");
        row("table in UTF-16", "l.txt", "\uFEFFpath\ttext\r\na.mp4\t🐈\r\nb.mp4\té\r\n", "猫",
            "\uFEFFpath\ttext\r\na.mp4\t🐈\r\nb.mp4\t猫\r\n", "UTF-16BE");
        row("table in Windows-1252", "l.csv", "path,text\na.mp4,é\nb.mp4,y\n", "à",
            "path,text\na.mp4,é\nb.mp4,à\n", "WINDOWS-1252");
        row("JSON Lines", "l.jsonl",
            "{\"path\":\"a.mp4\"}\r\n// b\r\n{\"m\":{\"text\":\"}\\\"\"}, \"text\" : "
            "\"y\",\"path\":\"b.mp4\",\"n\":1.50}\r\n",
            "\"é\"\n\\",
            "{\"path\":\"a.mp4\"}\r\n// b\r\n{\"m\":{\"text\":\"}\\\"\"}, \"text\" : "
            "\"\\\"é\\\"\\n\\\\\",\"path\":\"b.mp4\",\"n\":1.50}\r\n");
        row("escapes, and a list of one", "l.jsonl",
            "{\"path\":\"a.mp4\"}\n{\"path\":\"b.mp4\",\"text\":[ \"\\u00e0\" ]}", "é",
            "{\"path\":\"a.mp4\"}\n{\"path\":\"b.mp4\",\"text\":[ \"\\u00e9\" ]}");
        // NOLINTBEGIN(modernize-raw-string-literal): moc misreads quotes in raw strings
        row("null", "l.json", "[{\"path\":\"a.mp4\"},{\"text\":null,\"path\":\"b.mp4\"}]", "z",
            "[{\"path\":\"a.mp4\"},{\"text\":\"z\",\"path\":\"b.mp4\"}]");
        // NOLINTEND(modernize-raw-string-literal)
        row("missing field", "l.json",
            "[\n {\"path\": \"a.mp4\", \"prompt\": \"x\"},\n {\n  \"path\": \"b.mp4\"\n }\n]\n", "z",
            "[\n {\"path\": \"a.mp4\", \"prompt\": \"x\"},\n {\n  \"path\": \"b.mp4\",\n  \"prompt\": "
            "\"z\"\n }\n]\n");
    }

    void changesOnlyTheCaption() {
        QFETCH(QByteArray, name);
        QFETCH(QByteArray, before);
        QFETCH(QByteArray, caption);
        const Clips clips;
        const fs::path file = clips.write(name.toStdString(), before.toStdString());
        const fs::path source = name.startsWith("l.") ? file : clips.path();
        CaptionStore captionStore = clips.open(source);
        const std::string old = captions(captionStore);
        QCOMPARE(captionStore.fileFor(1), file.string());

        const auto patches = captionStore.write({{1, caption.toStdString()}});
        QTEST(QByteArray::fromStdString(clips.bytes(file)), "after");
        QCOMPARE(std::string(captionStore.caption(1)), caption.toStdString());
        QCOMPARE(captions(clips.open(source)), captions(captionStore));
        undo(captionStore, patches);
        QCOMPARE(clips.bytes(file), before.toStdString());
        QCOMPARE(captions(captionStore), old);
        captionStore.apply(patches);
        QTEST(QByteArray::fromStdString(clips.bytes(file)), "after");
        QCOMPARE(clips.count(), 4);
    }

    void undoRemovesTheFilesThatAnEditMade() {
        const Clips clips;
        fs::copy(clips / "b.mp4", clips / "b.mov");
        clips.write("b.mov.txt", "own");
        for (const int frame : {0, 1, 2, 3}) writePicture(clips / fmt::format("d/{}.png", frame), frame);
        CaptionStore captionStore = clips.open();
        double done = 0;
        const auto patches =
            captionStore.write({{0, "one"}, {2, "two"}, {4, "three"}}, [&](double share) { done = share; });
        QCOMPARE(done, 1.0);
        QCOMPARE(clips.bytes("a.txt") + clips.bytes("b.mp4.txt") + clips.bytes("d/caption.txt"),
                 "one\ntwo\nthree\n");
        QCOMPARE(captions(clips.open()), "one|own|two||three|");
        undo(captionStore, patches);
        QCOMPARE(captions(captionStore), "|own||||");
        QCOMPARE(clips.count(), 6);
        QVERIFY(!fs::exists(clips / "d/caption.txt"));
    }

    void eachCaptionGoesWhereItCameFrom() {
        const Clips clips;
        clips.write("b.txt", "beside");
        clips.write("inner.csv", "path,text\na.mp4,first\na.mp4,second\nb.mp4,\nc.mp4,\n");
        clips.write("labels.csv", "b.mp4,3\n");
        clips.write("mix.csv", "path,caption\ninner.csv,general\nlabels.csv,\n");
        CaptionStore captionStore = clips.open("mix.csv");
        QCOMPARE(captions(captionStore), "first|second|beside|general|beside|");
        const auto patches = captionStore.write({{0, ""}, {1, "2, longer"}, {2, "shared"}, {3, "own"}});
        QCOMPARE(clips.bytes("inner.csv"), "path,text\na.mp4,\na.mp4,\"2, longer\"\nb.mp4,\nc.mp4,own\n");
        QCOMPARE(captions(captionStore), "general|2, longer|shared|own|shared|");
        QCOMPARE(captions(clips.open("mix.csv")), captions(captionStore));
        VERIFY_CONTAINS(complaint([&] { captionStore.write({{2, "x"}, {4, "y"}}); }),
                        "b.txt serves several clips");
        undo(captionStore, patches);
        QCOMPARE(captions(captionStore), "first|second|beside|general|beside|");
    }

    void editsALineOfPairedLists() {
        const Clips clips;
        clips.write("videos.txt", "c.mp4\r\na.mp4\r\nb.mp4\r\n");
        clips.write("prompt.txt", "third\r\n\r\nfirst \r\nsecond\r\n");
        clips.write("b.txt", "own");
        CaptionStore captionStore = clips.open();
        const auto patches = captionStore.write({{1, "1, \"one\""}, {2, "mine"}});
        QCOMPARE(clips.bytes("prompt.txt"), "third\r\n\r\n1, \"one\" \r\nsecond\r\n");
        QCOMPARE(captions(captionStore), "third|1, \"one\"|mine|");
        QCOMPARE(captions(clips.open()), captions(captionStore));
        VERIFY_CONTAINS(complaint([&] { captionStore.write({{0, "two\nlines"}}); }),
                        "one line for each caption");
        // The blank line above would then pair the second clip with nothing.
        VERIFY_CONTAINS(complaint([&] { captionStore.write({{0, ""}, {1, "x"}}); }),
                        "no longer be read in the same way");
        undo(captionStore, patches);
        QCOMPARE(captions(captionStore), "third|first|own|");

        clips.write("prompt.txt", "third\nfirst\nsecond");
        fs::remove(clips / "b.txt");
        clips.open().write({{2, ""}});
        QCOMPARE(captions(clips.open()), "third|first||");
    }

    void editsInAnEncodingOfSeveralBytes() {
        Clips clips;
        clips.encoding = "cp932";
        clips.write("l.csv", encodeText("path|text\na.mp4|ポ表\nb.mp4|犬\n", "cp932")
                                 .value_or(""));  // with the bytes | and \ in them
        clips.open("l.csv").write({{1, "猫"}});
        QCOMPARE(decodeText(clips.bytes("l.csv"), "cp932"), "path|text\na.mp4|ポ表\nb.mp4|猫\n");
    }

    void editsManyFilesAtOnce() {
        const Clips clips;
        std::vector<CaptionStore::Change> changes(40, {0, "new"});
        for (int clip = 0; clip < 40; ++clip) {
            fs::create_hard_link(clips / "a.mp4", clips / fmt::format("{:02}.mp4", clip));
            changes[clip].clip = clip;
        }
        CaptionStore captionStore = clips.open();
        const auto patches = captionStore.write(changes);
        QCOMPARE(clips.bytes("00.txt") + clips.bytes("39.txt"), "new\nnew\n");
        QCOMPARE(clips.count(), 83);
        undo(captionStore, patches);
        QCOMPARE(clips.count(), 43);
    }

    void keepsLinksAndPermissions() {
        const Clips clips;
        fs::permissions(clips.write(".real", "old"), fs::perms(0640));
        fs::create_symlink(".real", clips / "a.txt");
        clips.open().write({{0, "new"}});
        QVERIFY(fs::is_symlink(clips / "a.txt"));
        QCOMPARE(clips.bytes(".real"), "new");
        QCOMPARE(fs::status(clips / ".real").permissions(), fs::perms(0640));
    }

    void refusesFilesThatHaveChanged() {
        const Clips clips;
        clips.write("l.csv", "path,text\na.mp4,x\nb.mp4,x\n");
        CaptionStore listed = clips.open("l.csv");
        clips.write("l.csv", "path,text\nc.mp4,x\na.mp4,x\nb.mp4,x\n");
        VERIFY_CONTAINS(complaint([&] { listed.write({{0, "new"}}); }), "l.csv has been changed");

        CaptionStore captionStore = clips.open();
        clips.write("b.txt", "theirs");
        VERIFY_CONTAINS(complaint([&] { captionStore.write({{0, "1"}, {1, "2"}}); }),
                        "b.txt has been changed");
        QCOMPARE(clips.bytes("a.txt") + clips.bytes("b.txt"), "absenttheirs");
        const auto patches = captionStore.write({{0, "1"}, {2, "3"}});
        clips.write("c.txt", "theirs");
        VERIFY_CONTAINS(complaint([&] { undo(captionStore, patches); }), "c.txt has been changed");
        QCOMPARE(clips.bytes("a.txt") + clips.bytes("c.txt"), "1\ntheirs");
    }

    void rollsBackIfAFileChangesDuringTheWrite() {
        const Clips clips;
        const std::vector<FilePatch> patches{{clips.write("a.txt", "a"), "a", {{0, "a", "1"}}},
                                             {clips.write("b.txt", "b"), "b", {{0, "b", "2"}}}};
        const auto meddle = [&](const FilePatch& patch, const fs::path&) {
            if (&patch == &patches.back()) clips.write("b.txt", "theirs");
        };
        VERIFY_CONTAINS(complaint([&] { applyPatches(patches, meddle); }), "b.txt has been changed");
        QCOMPARE(clips.bytes("a.txt") + clips.bytes("b.txt"), "atheirs");
    }

    void refusesWhatTheFileCannotHold() {
        const Clips clips;
        const auto refusal = [&](const char* name, const std::string& content, const std::string& caption) {
            clips.write(name, content);
            const std::string reason = complaint([&] { clips.open(name).write({{0, caption}}); });
            return clips.bytes(name) == content ? reason : "it was changed";
        };
        VERIFY_CONTAINS(refusal("l.csv", "path,text\na.mp4,caf\xE9\n", "猫"), "save it as UTF-8");
        VERIFY_CONTAINS(refusal("l.csv", "a.mp4,a year\n", "1984"), "no longer be read in the same way");
        VERIFY_CONTAINS(refusal("l.csv", "path,text\na.mp4,x\n", std::string(70'000, 'x')),
                        "larger than 64 KiB");
        CaptionStore demo = *inspectDataset(quickDemo(), {}).captionStore;
        VERIFY_CONTAINS(complaint([&] { demo.write({{0, "x"}}); }), "generated");
    }

    void aFailedWriteLosesNothing() {
        const Clips clips;
        clips.write("a.txt", "one");
        clips.write("b.txt", "two");
        CaptionStore captionStore = clips.open();
        rlimit usual{};
        ::getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit small{100, usual.rlim_max};  // as on a disk that fills up halfway
        const auto handler = std::signal(SIGXFSZ, SIG_IGN);
        ::setrlimit(RLIMIT_FSIZE, &small);
        const std::string full =
            complaint([&] { captionStore.write({{0, "fits"}, {1, std::string(200, 'x')}}); });
        ::setrlimit(RLIMIT_FSIZE, &usual);
        std::signal(SIGXFSZ, handler);
        VERIFY_CONTAINS(full, "b.txt: File too large");

        fs::permissions(clips.path(), fs::perms(0555));
        const bool wasRoot = ::geteuid() == 0 && ::seteuid(65534) == 0;  // root may write anywhere
        const std::string readOnly = complaint([&] { captionStore.write({{0, "new"}}); });
        QVERIFY(!wasRoot || ::seteuid(0) == 0);
        fs::permissions(clips.path(), fs::perms(0700));
        VERIFY_CONTAINS(readOnly, "a.txt: Permission denied");
        QCOMPARE(captions(clips.open()), "one|two||");
        QCOMPARE(captions(captionStore), "one|two||");
        QCOMPARE(clips.count(), 5);
    }

    void anOverviewListsSkippedFilesAndCanBeStopped() {
        const Clips clips;
        writeClip(clips / "b.mp4", 2);
        clips.write("l.csv", "path,text\na.mp4,x\nb.mp4,short\nc.mp4,y\ngone.mp4,z\n");
        const Config config = quickDemo({"data.path=" + (clips / "l.csv").string(), "data.short_clips=skip"});
        const DatasetOverview overview = inspectDataset(config, {});
        QCOMPARE(overview.skipped.size(), 2U);
        VERIFY_CONTAINS(overview.skipped[1].reason, "it has 2 frames");
        CaptionStore(*overview.captionStore).write({{1, "new"}});
        VERIFY_CONTAINS(clips.bytes("l.csv"), "short\nc.mp4,new\n");
        QCOMPARE(inspectDataset(config.with("data.frames", int64_t{9}), {}).skipped.size(), 4U);
        const auto stop = [](double examined, int64_t) {
            if (examined > 1) throw std::range_error("stopped");
        };
        QVERIFY_THROWS_EXCEPTION(std::range_error, inspectDataset(config, {}, stop));
    }
};

REGISTER_TEST(TestCaptionEdits)

}  // namespace tst_caption_edits

#include "tst_caption_edits.moc"
