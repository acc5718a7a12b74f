// FFmpeg's own NVDEC code, above a mock of the driver.

#include <dlfcn.h>

#include "tests/support/testing.h"
#include "trainer/base/installation.h"
#include "trainer/media/decode/nvdec/nvdec.h"
#include "trainer/media/decode/video_reader.h"

namespace tst_nvdec {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr auto h264 = "-c:v libx264 -pix_fmt yuv420p -g 24";

/// A video of 60 frames, whose sides are not whole macroblocks, and a GPU to read it with.
struct Rig {
    explicit Rig(const std::string& options, int gpu = 0, int64_t maxBytes = Nvdec::defaultMaxBytes)
        : nvdec(gpu, log, maxBytes) {
        ffmpeg("-f lavfi -i testsrc2=size=100x76:rate=20:duration=3 " + options, file);
        info = probeVideo(file);
        const bool isHevc = options.find("libx265") != std::string::npos;
        if (!isHevc && options.find("libx264") == std::string::npos) return;
        const fs::path headers = scratch / "headers";
        ffmpeg(
            fmt::format("-i {0} -c copy -frames 1 -bsf:v {1}_mp4toannexb,filter_units=pass_types={2} -f {1}",
                        file.string(), isHevc ? "hevc" : "h264", isHevc ? "32-34" : "7-8"),
            headers);
        qputenv("MOCK_NVDEC_HEADERS", headers.c_str());
    }

    bool readsAsSoftware(const std::vector<int>& indices = {3, 5, 7, 21, 23, 25, 58, 59}) {
        const Framing whole = Framing::centerCrop(info.size, info.size);
        return readFrames(file, info, indices, whole, &nvdec).rgb ==
               readFrames(file, info, indices, whole).rgb;
    }

    Scratch scratch;
    fs::path file = scratch / "clip.mp4";
    VideoInfo info;
    TextList said;
    Log log{[this](Log::Level, const std::string& message) { said.push_back(message); }};
    Nvdec nvdec;
};

}  // namespace

class TestNvdec : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() {
        for (const char* name : {"libcuda.so.1", "libnvcuvid.so.1"}) {
            const fs::path library = programPath().parent_path() / "../mock-nvdec" / name;
            QVERIFY2(::dlopen(library.c_str(), RTLD_NOW) != nullptr, library.c_str());
        }
        if (runProgram("ffmpeg", {"-hwaccels"}).out.find("cuda") == std::string::npos)
            QSKIP("this FFmpeg was built without NVDEC");
    }

    void cleanup() { qunsetenv("MOCK_NVDEC_FAULT"); }

    void provesItselfAndThenDecodesAlone_data() {
        QTest::addColumn<QString>("options");
        QTest::newRow("H.264") << h264;
        QTest::newRow("full range") << "-c:v libx264 -pix_fmt yuvj420p -g 24";
        QTest::newRow("tagged BT.709") << "-c:v libx264 -pix_fmt yuv420p -colorspace bt709";
        QTest::newRow("HEVC of 10 bits")
            << "-c:v libx265 -pix_fmt yuv420p10le -x265-params log-level=none:keyint=24:open-gop=0";
    }

    void provesItselfAndThenDecodesAlone() {
        QFETCH(QString, options);
        Rig rig(options.toStdString());
        QVERIFY(rig.readsAsSoftware({0, 1}));
        QCOMPARE(rig.nvdec.counts().agreed, 1);
        QCOMPARE(rig.nvdec.counts().decoded, 0);
        // More reads than there is memory for at once.
        for (int read = 0; read < 10; ++read) QVERIFY(rig.readsAsSoftware());
        QCOMPARE(rig.nvdec.counts().decoded, 10);
        QCOMPARE(rig.said, TextList{"NVDEC is in use, and gives the same pixels as software"});
    }

    void leavesToSoftware_data() {
        QTest::addColumn<QString>("options");
        QTest::addColumn<QByteArray>("fault");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const char* options, const char* fault, const char* message) {
            QTest::newRow(name) << options << QByteArray(fault) << message;
        };
        row("a codec whose pixels are not exact", "-c:v mpeg4", "", "NVDEC cannot decode");
        row("4:4:4", "-c:v libx264 -pix_fmt yuv444p", "", "NVDEC cannot decode");
        row("a crop at the left", "-c:v libx264 -pix_fmt yuv420p -bsf:v h264_metadata=crop_left=4", "",
            "NVDEC cannot decode");
        row("no decoder can be made", h264, "create", "NVDEC cannot decode");
        row("a picture fails", h264, "decode", "NVDEC cannot decode");
        row("one sample is wrong", h264, "pixels", "NVDEC gives other pixels");
    }

    void leavesToSoftware() {
        QFETCH(QString, options);
        QFETCH(QByteArray, fault);
        QFETCH(QString, message);
        Rig rig(options.toStdString());
        qputenv("MOCK_NVDEC_FAULT", fault);
        for (int read = 0; read < 5; ++read) QVERIFY(rig.readsAsSoftware());
        qunsetenv("MOCK_NVDEC_FAULT");  // it has given up by now
        QVERIFY(rig.readsAsSoftware());
        QCOMPARE(rig.nvdec.counts().decoded + rig.nvdec.counts().agreed, 0);
        QCOMPARE(rig.said.size(), 1U);
        VERIFY_CONTAINS(rig.said[0], message.toStdString());
        VERIFY_CONTAINS(rig.said[0], "clip.mp4");
    }

    void aFailureAfterTheProofCostsOneRead() {
        Rig rig(h264);
        QVERIFY(rig.readsAsSoftware());
        qputenv("MOCK_NVDEC_FAULT", "decode");
        QVERIFY(rig.readsAsSoftware());
        QCOMPARE(rig.nvdec.counts().decoded, 0);
        qunsetenv("MOCK_NVDEC_FAULT");
        QVERIFY(rig.readsAsSoftware());
        QCOMPARE(rig.nvdec.counts().decoded, 1);
    }

    void isComparedAgainLater() {
        Rig rig(h264);
        QVERIFY(rig.readsAsSoftware());
        qputenv("MOCK_NVDEC_FAULT", "pixels");
        for (int read = 1; read < 64; ++read) rig.readsAsSoftware({0});
        QCOMPARE(rig.nvdec.counts().mismatched, 1);
        QVERIFY(rig.readsAsSoftware());
    }

    void leavesAloneWhatMayHideDamage() {
        Rig rig(h264);
        rig.info.isIndexed = true;
        QVERIFY(rig.readsAsSoftware());
        QCOMPARE(rig.nvdec.counts().agreed, 0);
    }

    void keepsToItsMemory() {
        Rig rig(h264, 0, 1'000'000);
        QVERIFY(rig.readsAsSoftware());
        QCOMPARE(rig.nvdec.counts().agreed, 0);
    }

    void saysWhyTheGpuCannotBeUsed() {
        Rig rig(h264, 3);
        QVERIFY(rig.readsAsSoftware());
        QCOMPARE(rig.said.size(), 1U);
        VERIFY_CONTAINS(rig.said[0], "cannot open cuda:3");
    }
};

REGISTER_TEST(TestNvdec)

}  // namespace tst_nvdec

#include "tst_nvdec.moc"
