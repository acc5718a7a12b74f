#include "tests/support/testing.h"
#include "trainer/dataloader/cache/encoding_cache.h"

namespace tst_encoding_cache {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

NamedTensors entry(int number) {
    return {{"values", at::full({25'000}, number, at::kFloat)}};  // 100 kB
}

std::string key(int number) {
    return digest(std::to_string(number));
}

std::vector<fs::path> filesIn(const fs::path& folder) {
    std::vector<fs::path> files;
    for (const auto& file : fs::recursive_directory_iterator(folder)) {
        if (file.path().extension() == ".safetensors") files.push_back(file);
    }
    return files;
}

void age(const fs::path& folder, int number, int hours) {
    for (const auto& file : filesIn(folder)) {
        if (file.stem() == key(number))
            fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(hours));
    }
}

}  // namespace

class TestEncodingCache : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anEntryIsServedWhileOthersUseIt() {
        const Scratch scratch;
        Log log;
        EncodingCache cache(scratch.path(), 1'000'000'000, log);
        const std::string key = digest("clip");
        cache.put(key, {{"latents", at::ones({4'000'000})}});
        const std::jthread other([&](const std::stop_token& stop) {
            while (!stop.stop_requested()) cache.has(key);
        });
        for (int read = 0; read < 20; ++read) QVERIFY(cache.get(key));
    }

    void aDamagedOrMisplacedEntryIsAMiss() {
        const Scratch scratch;
        Log log;
        EncodingCache cache(scratch.path(), 1'000'000, log);
        cache.put(key(1), entry(1));
        QVERIFY(cache.get(key(1)).value().at("values").equal(entry(1).at("values")) && !cache.get(key(2)));

        const fs::path file = filesIn(scratch.path()).at(0);
        const fs::path other = cache.folder() / key(2).substr(0, 2) / (key(2) + ".safetensors");
        fs::create_directories(other.parent_path());
        fs::copy(file, other);
        QVERIFY(!cache.get(key(2)));
        const auto size = fs::file_size(file);
        fs::resize_file(file, size - 100);
        QVERIFY(!cache.get(key(1)));
        fs::resize_file(file, size);  // zeros at the end, as after a power cut
        QVERIFY(!cache.get(key(1)));
        cache.put(key(1), entry(1));
        QVERIFY(cache.get(key(1)).has_value());
    }

    void whatWasUnusedForLongestMakesWayButNeverTheRunsOwn() {
        const Scratch scratch;
        const fs::path users = scratch.write("encodings-1/ab/mine.safetensors", "");
        fs::last_write_time(users, fs::last_write_time(users) - std::chrono::hours(100));
        TextList warnings;
        Log log([&](Log::Level, const std::string& message) { warnings.push_back(message); });
        EncodingCache earlier(scratch.path(), 450'000, log);
        for (int number = 0; number < 4; ++number) {
            earlier.put(key(number), entry(number));
            age(scratch.path(), number, 10 - number);
        }
        EncodingCache cache(scratch.path(), 450'000, log);
        QVERIFY(cache.get(key(0)).has_value());
        cache.put(key(4), entry(4));
        QVERIFY(!cache.has(key(1)) && warnings.empty());
        for (int number = 5; number < 9; ++number) cache.put(key(number), entry(number));
        for (int number = 0; number < 9; ++number)
            QCOMPARE(cache.has(key(number)), number == 0 || (number >= 4 && number <= 6));
        QCOMPARE(warnings.size(), 1U);
        VERIFY_CONTAINS(warnings[0], "cache.max_gb");
        QVERIFY(fs::exists(users));
    }
};

REGISTER_TEST(TestEncodingCache)

}  // namespace tst_encoding_cache

#include "tst_encoding_cache.moc"
