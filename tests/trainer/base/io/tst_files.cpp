#include <set>

#include "tests/support/testing.h"
#include "trainer/base/seed.h"

namespace tst_files {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestFiles : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsTextHoweverItWasSaved_data() {
        using namespace std::string_literals;
        QTest::addColumn<QByteArray>("bytes");
        const auto row = [](const char* name, const std::string& bytes) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes);
        };
        row("UTF-8", "cafés’");
        row("UTF-8 with a mark", "\uFEFFcafés’");
        row("UTF-16, little end first", "\xFF\xFE\x63\0a\0f\0\xE9\0s\0\x19\x20"s);
        row("UTF-16, big end first", "\xFE\xFF\0c\0a\0f\0\xE9\0s\x20\x19"s);
    }

    void readsTextHoweverItWasSaved() {
        QFETCH(QByteArray, bytes);
        const Scratch folder;
        QCOMPARE(readText(folder.write("text", bytes.toStdString())), "cafés’");
    }

    void saysWhyAFileIsNotText() {
        const Scratch folder;
        VERIFY_CONTAINS(complaint([&] { readText(folder / "absent"); }), "absent: No such file");
        VERIFY_CONTAINS(complaint([&] { readText(folder.path()); }), "Is a directory");
        VERIFY_CONTAINS(complaint([&] { readText(folder.write("x", std::string("ab\0cd", 5))); }),
                        "binary data");
        VERIFY_CONTAINS(complaint([&] { readText(folder.write("x", "caf\xE9")); }),
                        "x: it is not UTF-8 text; save it as UTF-8");
        VERIFY_CONTAINS(complaint([&] { readText("/dev/zero", 4096); }), "larger than 4 KiB");
    }

    void rewritingKeepsLinksAndPermissions() {
        const Scratch folder;
        const fs::path file = folder.write("real", "old");
        fs::permissions(file, fs::perms::owner_all);
        fs::create_symlink(file, folder / "link");
        writeAtomically(folder / "link", "new");
        QVERIFY(fs::is_symlink(folder / "link"));
        QCOMPARE(readText(file), "new");
        QCOMPARE(fs::status(file).permissions(), fs::perms::owner_all);
    }

    void publishesAFolderAtomically() {
        const Scratch parent;
        const auto failMidway = [](const fs::path& partial) {
            writeAtomically(partial / "half", "");
            throw BadInput("disk full");
        };
        QCOMPARE(complaint([&] { publishFolder(parent / "out", failMidway); }), "disk full");
        QVERIFY(fs::is_empty(parent.path()));

        QVERIFY(publishFolder(parent / "out",
                              [](const fs::path& partial) { writeAtomically(partial / "a", "first"); }));
        QVERIFY(!publishFolder(parent / "out",
                               [](const fs::path& partial) { writeAtomically(partial / "a", "second"); }));
        QCOMPARE(readText(parent / "out/a"), "first");
    }

    void timestampedPathsAreUnused() {
        const Scratch parent;
        for (int i = 0; i < 3; ++i) QVERIFY(fs::create_directory(timestampedPath(parent.path(), "run")));
    }

    void seedsAreSplitMix64AndDoNotCollide() {
        QCOMPARE(Seed(0).bits(), 0xe220a8397b1dcdafU);  // the generator's published first output
        std::set<uint64_t> seen;
        for (int64_t run = 0; run < 30; ++run) {
            for (int64_t sample = 0; sample < 30; ++sample) {
                for (const char* purpose : {"noise", "timestep"})
                    seen.insert((Seed(run) / sample / purpose).bits());
            }
        }
        QCOMPARE(seen.size(), 1800U);
    }
};

REGISTER_TEST(TestFiles)

}  // namespace tst_files

#include "tst_files.moc"
