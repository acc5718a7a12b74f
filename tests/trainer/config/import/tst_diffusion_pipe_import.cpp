#include "tests/support/wan_imports.h"

namespace tst_diffusion_pipe_import {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Kind = ImportNote::Kind;

constexpr const char* config = R"(dataset = '/elsewhere/data.toml'
epochs = 40
gradient_accumulation_steps = 4
save_every_n_examples = 400
blocks_to_swap = 20
activation_checkpointing = 'unsloth'

[model]
type = 'wan'
ckpt_path = '@/Wan2.1-T2V-14B/'
dtype = 'bfloat16'
transformer_dtype = 'float8'

[adapter]
type = 'lora'
rank = 24

[optimizer]
type = 'adamw_optimi'
lr = 5e-5

[monitoring]
wandb_api_key = 'secret'
)";

constexpr const char* dataset = R"(resolutions = [[640, 360]]
frame_buckets = [1, 17, 34]

[[directory]]
path = 'clips'
)";

WanImport imported(const std::string& text, const std::string& data = dataset) {
    return WanImport({{"theirs.toml", text},
                      {"data.toml", data},
                      {"clips/a.txt", ""},
                      {"Wan2.1-T2V-14B/config.json", ""},
                      {"held.toml", "resolutions = [64]\n[[directory]]\npath = '@/clips'\n"}});
}

std::string expertConfig(const std::string& release, const std::string& keys) {
    return edited(config, "'@/Wan2.1-T2V-14B/'", fmt::format("'/m/{}'\n{}", release, keys));
}

}  // namespace

class TestDiffusionPipeImport : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void carriesValuesAndDefaults_data() {
        QTest::addColumn<std::string>("text");
        QTest::newRow("as written") << std::string(config);
        QTest::newRow("from Windows")
            << "\xEF\xBB\xBF" + edited(edited(config, "\n", "\r\n"), "/elsewhere/", "D:\\sets\\");
    }

    void carriesValuesAndDefaults() {
        QFETCH(std::string, text);
        const WanImport import = imported(text);
        QCOMPARE(import.keys(Kind::Unknown) + import.keys(Kind::Unsupported) + import.unresolved(), "");
        QCOMPARE(import.values("model.path model.lora_rank train.frozen_precision train.resident_blocks"),
                 "@/Wan2.1-T2V-14B 24 int8 auto");
        QCOMPARE(import.values("train.steps checkpoint.every preview.every"), "40 epochs 100 0");
        QCOMPARE(import.values("optimizer.beta2 optimizer.epsilon diffusion.shift train.caption_dropout"),
                 "0.99 1e-6 1 0");
        // Without aspect buckets, a size only gives the area of a square.
        QCOMPARE(import.values("data.path data.width data.height data.frames data.lengths data.random_start"),
                 "@/clips 480 - 33 [17] false");
        QVERIFY((import.result.yaml + import.result.report()).find("secret") == std::string::npos);
    }

    void directoriesOverrideTheTop() {
        const WanImport import = imported(
            config,
            "enable_ar_bucket = true\nmin_ar = 0.5\nmax_ar = 2.0\nnum_ar_buckets = 3\nshuffle_tags = true\n" +
                std::string(dataset) +
                "num_repeats = 2.5\n[[directory]]\npath = '@/stills'\nresolutions = [512, "
                "1024]\nframe_buckets = [1]\n"
                "mask_path = 'clips'\nmask_pth = 1\n");
        QCOMPARE(import.sources(),
                 "path,repeats,resolutions,lengths,masks\n@/clips,3,640x360,17 33,\n@/stills,,512 "
                 "1024,1,@/clips\n");
        QCOMPARE(import.values("data.aspects data.shuffle_caption"), "[0.5:1|1:1|2:1] true");
        QCOMPARE(import.keys(Kind::Unsupported), "dataset.directory.0.num_repeats");
        QCOMPARE(import.keys(Kind::Unknown), "dataset.directory.1.mask_pth");
    }

    void choosesTheExpert_data() {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<QString>("values");
        QTest::addColumn<QString>("unsupported");
        QTest::newRow("a folder of the release")
            << expertConfig("Wan2.2-T2V-A14B",
                            "transformer_path = '/m/Wan2.2-T2V-A14B/low_noise_model/'\nmax_t = 0.875")
            << "/m/Wan2.2-T2V-A14B - low_noise - - 0.875" << "";
        QTest::newRow("the high-noise file")
            << expertConfig("Wan2.2-I2V-A14B",
                            "transformer_path = '/c/slow_HighNoise.safetensors'\nmin_t = 0.9\nshift = 5")
            << "/c/slow_HighNoise.safetensors - high_noise /m/Wan2.2-I2V-A14B/Wan2.1_VAE.pth 0.9 -" << "";
        QTest::newRow("a file that only the range explains")
            << expertConfig("Wan2.2-T2V-A14B", "transformer_path = '/c/flow.safetensors'\nmax_t = 0.5")
            << "- /c/flow.safetensors low_noise /m/Wan2.2-T2V-A14B/Wan2.1_VAE.pth - 0.5" << "";
        QTest::newRow("the boundary of text-to-video, for image-to-video")
            << expertConfig("Wan2.2-I2V-A14B",
                            "transformer_path = '/m/Wan2.2-I2V-A14B/high_noise_model'\nmin_t = 0.875")
            << "/m/Wan2.2-I2V-A14B - high_noise - 0.875 -" << "model.min_t";
        QTest::newRow("no experts") << expertConfig("Wan2.2-TI2V-5B",
                                                    "transformer_path = '/c/low_rank.safetensors'")
                                    << "/c/low_rank.safetensors - - /m/Wan2.2-TI2V-5B/Wan2.2_VAE.pth - -"
                                    << "";
    }

    void choosesTheExpert() {
        QFETCH(std::string, text);
        const WanImport import = imported(text);
        QTEST(QString::fromStdString(import.values("model.path model.low_noise model.experts model.vae "
                                                   "diffusion.min_sigma diffusion.max_sigma")),
              "values");
        QTEST(QString::fromStdString(import.keys(Kind::Unsupported)), "unsupported");
    }

    void asksForTheOtherExpert() {
        VERIFY_CONTAINS(
            imported(expertConfig("Wan2.2-T2V-A14B", "transformer_path = '/c/high_noise.safetensors'"))
                .result.report(),
            "model.low_noise: give the low-noise expert's file");
    }

    void ti2vTrainsOnlyTextToVideo() {
        QCOMPARE(imported(expertConfig("Wan2.2-TI2V-5B", "")).values("train.first_frame"), "0");
    }

    void takesTheFirstEvaluationSet() {
        const WanImport import = imported(
            "eval_every_n_epochs = 2\neval_datasets = [{name = 'a', config = 'held.toml'}, {name = 'b', "
            "config = 'b.toml'}]\n" +
            std::string(config));
        QCOMPARE(import.values("validation.path validation.every"), "@/clips 2 epochs");
        QCOMPARE(import.keys(Kind::Unsupported) + import.keys(Kind::Unknown), "eval_datasets.1.config");
    }

    void aMissingDatasetFileIsLeftToFillIn() {
        const WanImport import = imported(edited(config, "data.toml", "gone.toml"));
        QCOMPARE(import.unresolved(), "data.path");
        VERIFY_CONTAINS(import.result.report(), "/elsewhere/gone.toml was not found");
    }

    void refuses_data() {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<std::string>("data");
        QTest::addColumn<std::string>("message");
        const auto row = [](const char* name, const std::string& text, const std::string& data,
                            const std::string& message) { QTest::newRow(name) << text << data << message; };
        row("another model", edited(config, "'wan'", "'hunyuan-video'"), dataset,
            "theirs.toml:9: model.type: the config trains hunyuan-video");
        row("the other expert's range",
            expertConfig("Wan2.2-T2V-A14B", "transformer_path = '/c/high_noise.safetensors'\nmax_t = 0.875"),
            dataset, "the timesteps are the other's");
        row("a bad value in the dataset", config, edited(dataset, "17", "'many'"),
            "data.toml:2: dataset.frame_buckets");
        row("three sides", config, edited(dataset, "360", "360, 3"), "dataset.resolutions: expected a list");
        row("a Windows path in double quotes", config, edited(dataset, "'clips'", R"("D:\clips")"),
            "write / between folders");
        row("a key given twice", edited(config, "rank = 24", "rank = 24\nrank = 8"), dataset,
            "theirs.toml:17: not valid TOML");
        row("no directory", config, "resolutions = [1]", "has no [[directory]]");
    }

    void refuses() {
        QFETCH(std::string, text);
        QFETCH(std::string, data);
        QFETCH(std::string, message);
        VERIFY_CONTAINS(complaint([&] { imported(text, data); }), message);
    }
};

REGISTER_TEST(TestDiffusionPipeImport)

}  // namespace tst_diffusion_pipe_import

#include "tst_diffusion_pipe_import.moc"
