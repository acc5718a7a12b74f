// What an imported config trains on: its datasets, opened.

#include <set>

#include "tests/support/clip_files.h"
#include "tests/support/wan_imports.h"
#include "trainer/dataset/clip_dataset.h"

namespace tst_imported_datasets {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestImportedDatasets : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void opensAsTheTrainerWould_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("buckets");
        QTest::newRow("musubi-tuner, at each length that a clip fills")
            << "a.toml"
            << "[general]\nresolution = [48, 32]\n[[datasets]]\nvideo_directory = 'clips'\ntarget_frames = "
               "[1, 9]\n"
               "[[datasets]]\nimage_directory = 'stills'\nresolution = 64\n"
            << "1 64x64x1, 2 64x64x1, long 48x32x1, long 48x32x9, short 48x32x1";
        QTest::newRow("diffusion-pipe, at the longest")
            << "a.toml"
            << "resolutions = [32]\nframe_buckets = [1, 5, 9]\nenable_ar_bucket = true\nar_buckets = [1.0, "
               "4.0]\n"
               "[[directory]]\npath = 'clips'\n[[directory]]\npath = 'stills'\nresolutions = [32, 64]\n"
            << "1 128x32x1, 1 64x16x1, 2 128x32x1, 2 64x16x1, long 32x32x9, short 32x32x5";
        QTest::newRow("ai-toolkit, which stretches a short clip")
            << "a.yaml"
            << "config:\n  process:\n    - type: sd_trainer\n      model: {arch: wan21}\n      datasets:\n"
               "        - {folder_path: clips, num_frames: 10, resolution: 32}\n"
               "        - {folder_path: stills, resolution: 48, default_caption: '-a, \"b\"'}\n"
            << R"(1 80x32x1 -a, "b", 2 80x32x1 -a, "b", long 32x32x9, short 32x32x9)";
    }

    void opensAsTheTrainerWould() {
        QFETCH(QString, name);
        QFETCH(QString, text);
        const Scratch scratch;
        writeClip(scratch / "clips/long.mp4", 20);
        writeClip(scratch / "clips/short.mp4", 4);
        for (const char* still : {"stills/1.png", "stills/2.png"}) writePicture(scratch / still, 1, {64, 16});
        const ImportedConfig imported =
            importConfig(scratch.write(name.toStdString(), text.toStdString()), {}, scratch / "job.yaml");
        imported.sources.value().write();
        const Config config = loadConfig(recipeCatalog(), scratch.write("job.yaml", imported.yaml),
                                         {"model.path=" + inSource("resources/models/small-wan").string()});
        Log log;
        const ClipDataset dataset(config, log, {.sizeMultiple = 16, .frameStep = 4, .frameOffset = 1});
        std::multiset<std::string> clips;
        for (int64_t i = 0; i < dataset.size(); ++i) {
            const auto clip = dataset.clip(i);
            const Bucket& bucket = dataset.buckets().at(clip.bucket);
            clips.insert(
                trimmed(fmt::format("{} {}x{}x{} {}", fs::path(clip.path).stem().string(), bucket.size.width,
                                    bucket.size.height, bucket.frames, clip.caption.value_or(""))));
        }
        QTEST(QString::fromStdString(fmt::format("{}", fmt::join(clips, ", "))), "buckets");
    }
};

REGISTER_TEST(TestImportedDatasets)

}  // namespace tst_imported_datasets

#include "tst_imported_datasets.moc"
