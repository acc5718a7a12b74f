#include <future>

#include "tests/support/testing.h"
#include "trainer/dataset/clip_reader.h"
#include "trainer/media/decode/video_reader.h"

namespace tst_clip_cache {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr int64_t roomy = 1'000'000'000;

/// 400 frames, which make two entries. Each frame's red differs from its neighbours' by 40 levels or more.
struct Rig {
    Rig() {
        ffmpeg(
            "-f lavfi -i "
            "color=size=96x64:rate=40:duration=10,format=gbrp,geq=r=30+mod(N*40\\,190):g=40+2*X:b=200-2*Y "
            "-pix_fmt yuv420p -g 50",
            file);
        info = probeVideo(file);
    }

    ClipCache open(const char* name, int64_t limit = roomy) { return {scratch / name, limit, 1, log}; }

    Frames read(ClipCache& cache, int stride = 2, uint64_t fingerprint = 1) const {
        return cache.read({file, info, fingerprint, {60, 40}, stride}, window, framing, nullptr);
    }

    std::vector<fs::path> entries(const char* name) const {
        std::vector<fs::path> files;
        for (const auto& entry : fs::recursive_directory_iterator(scratch / name)) {
            if (entry.path().extension() == ".groups") files.push_back(entry);
        }
        return files;
    }

    int64_t bytesIn(const char* name) const {
        uintmax_t bytes = 0;
        for (const fs::path& entry : entries(name)) bytes += fs::file_size(entry);
        return static_cast<int64_t>(bytes);
    }

    Scratch scratch;
    fs::path file = scratch / "clip.mp4";
    VideoInfo info;
    std::vector<int> window{0, 31, 33, 34, 319, 321, 399, 399, 5};
    Framing framing{
        .size = {32, 32}, .cover = {54, 36}, .left = 17, .top = 3, .mirrored = true, .bilinear = true};
    TextList said;
    Log log{[this](Log::Level, const std::string& message) { said.push_back(message); }};
};

}  // namespace

class TestClipCache : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void givesTheFramesAndTheCropAskedFor_data() {
        QTest::addColumn<int>("stride");
        for (const int stride : {1, 2, 3, 8, 50}) QTest::addRow("stride %d", stride) << stride;
    }

    void givesTheFramesAndTheCropAskedFor() {
        QFETCH(int, stride);
        Rig rig;
        ClipCache cache = rig.open("cache");
        const Frames got = rig.read(cache, stride);
        const Frames exact = readFrames(rig.file, rig.info, rig.window, rig.framing);
        QCOMPARE(got.rgb.size(), exact.rgb.size());
        int worst = 0;
        double bias = 0;
        for (size_t i = 0; i < got.rgb.size(); ++i) {
            worst = std::max(worst, std::abs(got.rgb[i] - exact.rgb[i]));
            bias += (got.rgb[i] - exact.rgb[i]) / static_cast<double>(got.rgb.size());
        }
        QVERIFY2(worst <= 16 && std::abs(bias) < 1, fmt::format("{}, {}", worst, bias).c_str());
    }

    void aHitAMissAndNoRoomGiveTheSameBytes() {
        Rig rig;
        ClipCache cache = rig.open("cache");
        const Frames missed = rig.read(cache);
        QCOMPARE(rig.entries("cache").size(), 2U);

        ClipCache full = rig.open("full", 1000);
        for (int read = 0; read < 2; ++read) QVERIFY(rig.read(full).rgb == missed.rgb);
        QVERIFY(rig.entries("full").empty());
        QCOMPARE(rig.said.size(), 1U);
        VERIFY_CONTAINS(rig.said[0], "cache.max_gb");

        ClipCache unwritable = rig.open("clip.mp4");
        QVERIFY(rig.read(unwritable).rgb == missed.rgb);

        fs::remove(rig.file);  // so that only a hit can succeed
        ClipCache later = rig.open("cache");
        QVERIFY(rig.read(later).rgb == missed.rgb);
        VERIFY_CONTAINS(complaint([&] { rig.read(later, 2, /*fingerprint=*/2); }), "No such file");
    }

    void aDamagedOrMisplacedEntryIsMadeAgain() {
        Rig rig;
        ClipCache cache = rig.open("cache");
        const Frames whole = rig.read(cache);
        const std::vector<fs::path> files = rig.entries("cache");
        const int64_t bytes = rig.bytesIn("cache");
        const auto size = fs::file_size(files[0]);
        for (const uintmax_t kept : {uintmax_t{0}, uintmax_t{30}, size / 2}) {
            for (const uintmax_t padded : {kept, size}) {  // with zeros, as after a power cut
                fs::resize_file(files[0], kept);
                fs::resize_file(files[0], padded);
                QVERIFY(rig.read(cache).rgb == whole.rgb);
                QCOMPARE(rig.bytesIn("cache"), bytes);
            }
        }
        fs::copy_file(files[0], files[1], fs::copy_options::overwrite_existing);
        QVERIFY(rig.read(cache).rgb == whole.rgb);
    }

    void threadsAndRanksShareAFolder() {
        Rig rig;
        ClipCache alone = rig.open("alone");
        const Frames expected = rig.read(alone);
        std::array ranks{rig.open("shared"), rig.open("shared")};
        std::vector<std::future<Frames>> reads(6);
        for (size_t i = 0; i < reads.size(); ++i)
            reads[i] = std::async(std::launch::async, [&, i] { return rig.read(ranks.at(i % 2)); });
        for (auto& read : reads) QVERIFY(read.get().rgb == expected.rgb);
        QCOMPARE(rig.bytesIn("shared"), rig.bytesIn("alone"));
        QVERIFY(rig.said.empty());
    }

    void staysWithinItsLimitAndClearsWhatAKilledRunLeft() {
        Rig rig;
        ClipCache trial = rig.open("trial");
        rig.read(trial);
        const int64_t limit = 3 * rig.bytesIn("trial");
        const fs::path partial = rig.scratch.write("cache/clips-1/ab/.partial-1", std::string(limit, 'x'));
        fs::last_write_time(partial, fs::last_write_time(partial) - std::chrono::hours(1));
        ClipCache cache = rig.open("cache", limit);
        for (uint64_t video = 0; video < 5; ++video) rig.read(cache, 2, video);
        QVERIFY(!fs::exists(partial));
        QVERIFY(rig.bytesIn("cache") > limit / 2 && rig.bytesIn("cache") <= limit);
    }

    void keepsEnoughPixelsForTheSmallestCrop() {
        const ViewOptions scales{.randomCrop = true, .cropScales = {1, 0.5, 0.75}};
        QVERIFY(preparedSize({1920, 1080}, {216, 216}, scales) == Size({768, 432}));
        QVERIFY(preparedSize({1080, 1920}, {216, 216}, {.cropScales = scales.cropScales}) ==
                Size({216, 384}));
        QVERIFY(preparedSize({427, 240}, {216, 216}, scales) == Size({428, 240}));
    }
};

REGISTER_TEST(TestClipCache)

}  // namespace tst_clip_cache

#include "tst_clip_cache.moc"
