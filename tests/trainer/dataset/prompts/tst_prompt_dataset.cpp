#include <fstream>
#include <numeric>

#include "tests/support/lmdb_shards.h"
#include "tests/support/testing.h"
#include "trainer/base/text/encoding.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/prompts/prompt_dataset.h"

namespace tst_prompt_dataset {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Entries = std::map<std::string, std::string>;

struct Opened {
    explicit Opened(const fs::path& path, const fs::path& later = {}, const std::string& encoding = {})
        : set(Config(schema, "prompts",
                     {{"data.encoding", {encoding, {}}},
                      {"data.path", {path.string(), {}}},
                      {"data.later_prompts", {later.string(), {}}}}),
              log) {}

    TextList prompts() const {
        TextList all(set.size());
        for (int64_t i = 0; i < set.size(); ++i) all[i] = set.prompt(i);
        return all;
    }

    Schema schema;
    TextList warnings;
    Log log{[this](Log::Level, const std::string& line) { warnings.push_back(line); }};
    PromptDataset set;
};

std::string refusal(const fs::path& path, const fs::path& later = {}) {
    return complaint([&] { const Opened opened(path, later); });
}

std::vector<uint16_t> countingFrom(size_t first, size_t count) {
    std::vector<uint16_t> values(count);
    std::iota(values.begin(), values.end(), static_cast<uint16_t>(first));
    return values;
}

std::string bytesOf(const std::vector<uint16_t>& values) {
    return {reinterpret_cast<const char*>(values.data()), 2 * values.size()};
}

/// Entry i counts up from 1000 i.
Entries entries(const TextList& prompts, size_t valuesEach) {
    Entries all;
    for (size_t i = 0; i < prompts.size(); ++i) {
        all[fmt::format("prompts_{}_data", i)] = prompts[i];
        all[fmt::format("latents_{}_data", i)] = bytesOf(countingFrom(1000 * i, valuesEach));
    }
    return all;
}

std::string breakage(const PromptDataset& set, int64_t index) {
    try {
        set.firstFrame(index);
    } catch (const BrokenClip& error) {
        return error.what();
    }
    return "nothing thrown";
}

}  // namespace

class TestPromptSet : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void keepsLinesAsWrittenButForTheirEnds() {
        const Scratch scratch;
        const Opened list(
            scratch.write("p.txt", "  a \"cat\", # 1\t \n\n007\u00a0\u3000\r\n \nvoil\u00e0\nlast.png"));
        QCOMPARE(list.prompts(), (TextList{"  a \"cat\", # 1", "", "007", "", "voil\u00e0", "last.png"}));
        QCOMPARE(list.set.name(2), "p.txt line 3");
        QCOMPARE(list.warnings,
                 TextList{"p.txt line 2 and 1 more are blank, and are trained on as empty prompts"});
        QVERIFY(!list.set.hasLaterPrompts() && !list.set.firstFrameShape());
    }

    void readsAnyEncoding() {
        const Scratch scratch;
        const std::string text = "caf\u00e9\r\nna\u00efve\r\n";
        for (const std::string& bytes :
             {"\ufeff" + text, encodeText("\ufeff" + text, "UTF-16LE").value_or(""),
              encodeText(text, "WINDOWS-1252").value_or("")}) {
            const Opened list(scratch.write("p.txt", bytes), {}, "windows-1252");
            QCOMPARE(list.prompts(), (TextList{"caf\u00e9", "na\u00efve"}));
            QVERIFY(list.warnings.empty());
        }
        VERIFY_CONTAINS(refusal(scratch / "p.txt"), "p.txt is not UTF-8 text; set data.encoding");
    }

    void rejectsOtherKindsOfData() {
        const Scratch scratch;
        scratch.write("clips/a.mp4", "");
        scratch.write("lists/mine.txt", "a cat");
        for (const auto& [path, kind] : std::map<fs::path, std::string>{
                 {scratch.write("p.CSV", "prompt\na cat\n"), "is a .csv file"},
                 {scratch.write("p.jsonl", "{}"), "is a .jsonl file"},
                 {scratch.write("videos.txt", "a.mp4\nb.mp4\n"), "is a list of clips"},
                 {scratch / "clips", "is a folder of clips"},
                 {scratch / "lists", "with mine.txt in it"},
                 {"demo://ripples", "is a set of clips"}}) {
            VERIFY_CONTAINS(refusal(path), kind);
            VERIFY_CONTAINS(refusal(path), "one prompt on each line, or a folder of LMDB shards");
        }
        VERIFY_CONTAINS(refusal(scratch.write("blank.txt", " \n\n")), "blank.txt has no prompts");
        VERIFY_CONTAINS(refusal(scratch.write("empty.txt", "")), "empty.txt has no prompts");
        VERIFY_CONTAINS(refusal(scratch / "gone.txt"), "gone.txt: it cannot be read");
    }

    void pairsTwoListsByLine() {
        const Scratch scratch;
        const fs::path first = scratch.write("first.txt", "a\nb\n");
        const Opened pairs(first, scratch.write("later.txt", "c\nd"));
        QVERIFY(pairs.set.hasLaterPrompts());
        QCOMPARE(pairs.set.laterPrompt(1), "d");
        const std::string message = refusal(first, scratch.write("later.txt", "c\nd\n\n"));
        VERIFY_CONTAINS(message, "data.later_prompts");
        VERIFY_CONTAINS(message, "later.txt has 3 lines");
        VERIFY_CONTAINS(message, "first.txt has 2 lines");
        VERIFY_CONTAINS(message, "blank lines at the end count");
    }

    void readsTheLastStepsFirstFrame() {
        const Scratch scratch;
        writeLatentShard(scratch / "shard_1", "2 3 4 2 3 5", entries({"b", "c\u00e9"}, 360));
        writeLatentShard(scratch / "shard_0", "1 2 2 3 5\n", entries({"a"}, 60));
        writeLatentShard(scratch / "shard_2", "0 1 1 1 1", {});
        scratch.write(".DS_Store", "x");
        scratch.write("README", "x");
        fs::remove(scratch / "shard_1/lock.mdb");
        const Opened shards(scratch.path());
        QCOMPARE(shards.prompts(), (TextList{"a", "b", "c\u00e9"}));
        QCOMPARE(shards.set.name(2), "shard_1 entry 1");
        const auto shape = shards.set.firstFrameShape().value_or(PromptDataset::LatentShape{});
        QVERIFY(shape.channels == 2 && shape.height == 3 && shape.width == 5);
        QCOMPARE(shards.set.firstFrame(0), countingFrom(0, 30));
        QCOMPARE(shards.set.firstFrame(2), countingFrom(1240, 30));
        QVERIFY(!fs::exists(scratch / "shard_1/lock.mdb"));
        for (const char* one : {"shard_1", "shard_1/data.mdb"})
            QCOMPARE(Opened(scratch / one).set.name(1), "shard_1 entry 1");
    }

    void opensMoreShardsThanTheirReservationsWouldAllow() {
        const Scratch scratch;
        for (int i = 0; i < 40; ++i)
            writeLatentShard(scratch / std::to_string(i), "1 1 1 1 1", entries({"a"}, 1));
        QCOMPARE(Opened(scratch.path()).set.size(), 40);
    }

    void refusesMalformedShardsByName() {
        const auto with = [](const std::string& shape, const Entries& content) {
            const Scratch scratch;
            writeLatentShard(scratch / "good", "1 1 2 1 3", entries({"a"}, 6));
            writeLatentShard(scratch / "odd", shape, content);
            return refusal(scratch.path());
        };
        const Entries one = entries({"a"}, 6);
        VERIFY_CONTAINS(with("", one), "odd: the key latents_shape is missing");
        VERIFY_CONTAINS(with("2 1 2 1 3", one), "odd: the key latents_1_data is missing");
        VERIFY_CONTAINS(with("1 1 2 1 3", {*one.begin()}), "odd: the key prompts_0_data is missing");
        VERIFY_CONTAINS(with("1 2 2 1 3", one),
                        "latents_0_data has 12 bytes, but latents_shape calls for 24");
        VERIFY_CONTAINS(with("1 1 2 3 1", one), "odd: its frames have 2 channels of 1×3, but those of good");
        VERIFY_CONTAINS(with("1 1 2 1 3", entries({"caf\xe9"}, 6)), "odd: prompts_0_data is not UTF-8");
        for (const char* shape : {"(1, 1, 2, 1, 3)", "1 2 1 3", "1 1 1 1 2 1 3", "1 -1 2 1 3", "1 1 2 1 3.0",
                                  "1 0 2 1 3", "1 4294967296 4294967296 1 3", "1 99999999999999999999 2 1 3"})
            VERIFY_CONTAINS(with(shape, one), fmt::format("odd: latents_shape is \"{}\"", shape));
    }

    void refusesDamagedFiles() {
        const Scratch scratch;
        const fs::path file = scratch / "s/data.mdb";
        writeLatentShard(scratch / "s", "2 1 16 30 30", entries({"a", "b"}, 14400));
        fs::create_directory(scratch / "t");
        VERIFY_CONTAINS(refusal(scratch.path()), "the shard t has no data.mdb");
        fs::remove(scratch / "t");

        const Opened before(scratch.path());
        const auto size = fs::file_size(file);
        fs::resize_file(file, size / 2);
        VERIFY_CONTAINS(refusal(scratch.path()), "s: the database is cut short");
        VERIFY_CONTAINS(breakage(before.set, 1), "s entry 1: the database is cut short");
        fs::resize_file(file, 8192);  // a download that reserved its room
        fs::resize_file(file, size);
        VERIFY_CONTAINS(refusal(scratch.path()), "s: the database cannot be read");
        scratch.write("s/data.mdb", "version https://git-lfs.github.com/spec/v1\n");
        VERIFY_CONTAINS(refusal(scratch.path()), "s: it is not an LMDB database");
        scratch.write("s/data.mdb", "");
        VERIFY_CONTAINS(refusal(scratch.path()), "s: data.mdb is empty");
    }

    void reportsFramesThatAreNotFinite() {
        const Scratch scratch;
        Entries content = entries({"largest", "infinite", "not a number"}, 2);
        content["latents_0_data"] = bytesOf({0x7BFF, 0xFBFF});
        content["latents_1_data"] = bytesOf({0, 0xFC00});
        content["latents_2_data"] = bytesOf({0x7E00, 0});
        writeLatentShard(scratch / "s", "3 1 1 1 2", content);
        const Opened shard(scratch / "s");
        QCOMPARE(breakage(shard.set, 0), "nothing thrown");
        for (const int i : {1, 2})
            VERIFY_CONTAINS(breakage(shard.set, i), fmt::format("s entry {}: its first frame has values", i));
    }
};

REGISTER_TEST(TestPromptSet)

}  // namespace tst_prompt_dataset

#include "tst_prompt_dataset.moc"
