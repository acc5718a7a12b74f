#include "tests/support/wan_imports.h"

namespace tst_musubi_tuner_import {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Kind = ImportNote::Kind;

constexpr const char* script = R"(M=@/models
python src/musubi_tuner/wan_cache_latents.py --dataset_config data.toml --vae $M/vae.pth
python src/musubi_tuner/wan_cache_text_encoder_outputs.py --dataset_config data.toml --t5 $M/t5.pth --batch_size 16
accelerate launch --mixed_precision bf16 src/musubi_tuner/wan_train_network.py \
  --task t2v-1.3B --dit $M/dit.safetensors --dataset_config data.toml --sdpa --fp8_base \
  --network_module networks.lora_wan --network_dim 32 --network_args loraplus_lr_ratio=4 \
  --optimizer_type AdamW8bit --optimizer_args weight_decay=0.1 'betas=(0.8, 0.9)' \
  --lr_warmup_steps 0.05 --max_train_epochs 16 --save_every_n_steps 100 --save_last_n_steps 250
)";

constexpr const char* dataset = R"([general]
resolution = [640, 368]
caption_extension = ".txt"
batch_size = 2

[[datasets]]
video_directory = "clips"
cache_directory = "/cache"
target_frames = [25]
)";

WanImport imported(const std::string& text, const TextList& arguments = {}, WanImport::Files files = {}) {
    files.insert(files.begin(), {{"train.sh", text}, {"data.toml", dataset}, {"clips/a.txt", ""}});
    for (const char* model : {"vae.pth", "t5.pth", "dit.safetensors"})
        files.emplace_back(fs::path("models") / model, "");
    return WanImport(files, arguments);
}

}  // namespace

class TestMusubiTunerImport : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsAScriptThatAlsoFillsTheCaches() {
        const WanImport import = imported(script);
        QCOMPARE(import.keys(Kind::Unknown) + import.keys(Kind::Unsupported) + import.unresolved(), "");
        QCOMPARE(import.values("model.path model.vae model.text_encoder model.tokenizer"),
                 "@/models/dit.safetensors @/models/vae.pth @/models/t5.pth hf://google/umt5-xxl");
        QCOMPARE(import.values("model.lora_rank model.lora_alpha optimizer.lora_plus optimizer.lr"),
                 "32 1 4 2e-6");
        QCOMPARE(
            import.values("optimizer.beta1 optimizer.beta2 optimizer.weight_decay optimizer.warmup_steps"),
            "0.8 0.9 0.1 5%");
        QCOMPARE(import.values("train.steps train.batch_size checkpoint.keep preview.every"),
                 "16 epochs 2 3 0");
        QCOMPARE(
            import.values("data.path data.width data.frames data.fps data.random_start data.short_clips"),
            "@/clips 640 25 0 false skip");
    }

    void theCommandLineOverridesTheConfigFile() {
        const std::string file =
            "[model]\ndit = '/m/a.safetensors'\n[network]\nnetwork_dim = 8\nnetwork_alpha = 8\n"
            "[data]\ndataset_config = 'data.toml'\noptimizer_args = ['eps=1e-7']\n";
        const WanImport import =
            imported("python wan_train_network.py --config_file options --network_dim 64\n", {},
                     {{"options.toml", file}});
        QCOMPARE(import.keys(Kind::Unknown), "");
        QCOMPARE(import.values("model.lora_rank model.lora_alpha optimizer.epsilon data.frames"),
                 "64 8 1e-7 25");
        QCOMPARE(
            WanImport({{"options.toml", file}, {"data.toml", dataset}}).values("model.lora_rank data.frames"),
            "8 25");
    }

    void readsADatasetFileAlone() {
        const WanImport import(
            {{"data.toml",
              edited(dataset, "[25]",
                     "[1, 27]\nframe_extraction = 'uniform'\nframe_sample = 3\nnum_repeats = 2\nsource_fps = "
                     "30.0") +
                  "[[datasets]]\nvideo_jsonl_file = 'lists/a.jsonl'\nframe_extraction = 'full'\nmax_frames = "
                  "14\n"
                  "[[datasets]]\nimage_directory = '@/clips'\nresolution = 1024\nbatch_size = 1\n"},
             {"clips/a.txt", ""},
             {"lists/a.jsonl", ""}});
        QCOMPARE(import.sources(),
                 "path,repeats,resolutions,lengths,root,pictures\n"
                 "@/clips,6,640x368,1,,\n"
                 "@/clips,6,640x368,25,,\n"
                 "@/lists/a.jsonl,,640x368,5 9 13,@,auto\n"
                 "@/clips,,1024,1,,stills\n");
        QCOMPARE(import.values("data.fps data.pictures train.batch_size"), "16 ignore -");
        QCOMPARE(import.keys(Kind::Unsupported), "general.batch_size datasets.1.frame_extraction");
        QCOMPARE(import.unresolved(), "model.lora_rank model.path");
    }

    void timesteps_data() {
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<QString>("values");
        QTest::newRow("its default") << "--discrete_flow_shift 2" << "uniform - - 2";
        QTest::newRow("shift") << "--timestep_sampling shift --discrete_flow_shift 7 --sigmoid_scale 2"
                               << "- - 2 7";
        QTest::newRow("sigmoid has no shift")
            << "--timestep_sampling sigmoid --discrete_flow_shift 7" << "- - - 1";
        QTest::newRow("flux") << "--timestep_sampling flux_shift" << "- - - flux";
        QTest::newRow("a table from the noisiest")
            << "--weighting_scheme logit_normal --logit_mean 1" << "- -1 - 1";
        QTest::newRow("logsnr") << "--timestep_sampling logsnr --logit_mean -6 --logit_std 4" << "- 3 2 1";
    }

    void timesteps() {
        QFETCH(QString, arguments);
        QTEST(
            QString::fromStdString(
                imported(script, split(arguments.toStdString(), ' '))
                    .values("diffusion.timesteps diffusion.logit_mean diffusion.logit_std diffusion.shift")),
            "values");
    }

    void experts_data() {
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<QString>("values");
        QTest::newRow("two files")
            << "--dit /low.safetensors --dit_high_noise /high.safetensors --timestep_boundary 850"
            << "/high.safetensors /low.safetensors - 0.85 -";
        QTest::newRow("shards of a release")
            << "--dit /r/low_noise_model/diffusion_pytorch_model-00001-of-00006.safetensors "
               "--dit_high_noise /r/high_noise_model/diffusion_pytorch_model-00001-of-00006.safetensors"
            << "/r - - - -";
        QTest::newRow("dit as the high-noise one") << "--dit /wan_high_noise.safetensors --min_timestep 875"
                                                   << "/wan_high_noise.safetensors - high_noise - 0.875";
    }

    void experts() {
        QFETCH(QString, arguments);
        QTEST(QString::fromStdString(
                  imported(script, split("--task t2v-A14B " + arguments.toStdString(), ' '))
                      .values("model.path model.low_noise model.experts model.boundary diffusion.min_sigma")),
              "values");
    }

    void aSharedAdapterStartsBothExperts() {
        const auto starts = [](const std::string& arguments) {
            return imported(script, split("--task t2v-A14B --dit /low.pt --network_weights /a.safetensors " +
                                              arguments,
                                          ' '))
                .values("model.lora_start model.lora_start_low_noise");
        };
        QCOMPARE(starts("--dit_high_noise /high.pt"), "/a.safetensors /a.safetensors");
        QCOMPARE(starts("--max_timestep 875"), "- /a.safetensors");
        QCOMPARE(starts("--task t2v-14B"), "/a.safetensors -");
    }

    void readsPrompts_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("text");
        QTest::newRow("lines")
            << "p.txt"
            << "# two\r\nA kite, red --w 320 --f 18 --l 4 --n dull, grey\r\n\r\nA boat --W 320 --f 17\r\n";
        QTest::newRow("TOML")
            << "p.toml"
            << "[prompt]\nwidth = 320\nframe_count = 17\ncfg_scale = 4\nnegative_prompt = 'dull, grey'\n"
               "[[prompt.subset]]\nprompt = 'A kite, red'\n[[prompt.subset]]\nprompt = 'A boat'\n";
        QTest::newRow("JSON")
            << "p.json"
            << "[{\"prompt\": \"A kite, red\", \"width\": 320, \"frame_count\": 17, \"cfg_scale\": 4,\n"
               "\"negative_prompt\": \"dull, grey\"}, {\"prompt\": \"A boat\", \"width\": 320, "
               "\"frame_count\": 17}]";
    }

    void readsPrompts() {
        QFETCH(QString, name);
        QFETCH(QString, text);
        const WanImport import =
            imported(script, {"--sample_prompts", name.toStdString(), "--sample_every_n_epochs", "2"},
                     {{name.toStdString(), text.toStdString()}});
        QCOMPARE(import.keys(Kind::Unknown) + import.keys(Kind::Unsupported), "");
        QCOMPARE(import.values("preview.prompts preview.negative_prompt preview.every"),
                 "[A kite, red|A boat] dull, grey 2 epochs");
        QCOMPARE(import.values("preview.width preview.height preview.frames preview.guidance preview.shift"),
                 "320 256 17 4 14.5");
    }

    void reportsOptimizersThatDiffer() {
        const WanImport adafactor =
            imported(script, {"--optimizer_type", "adafactor", "--optimizer_args", "scale_parameter=False"});
        QCOMPARE(adafactor.keys(Kind::Unsupported), "optimizer_args.relative_step");
        const WanImport other = imported(script, {"--optimizer_type", "pytorch_optimizer.CAME"});
        QCOMPARE(other.keys(Kind::Unsupported), "optimizer_type optimizer_args.betas");
    }

    void refuses() {
        VERIFY_CONTAINS(complaint([] { imported(edited(script, "wan_train", "qwen_image_train")); }),
                        "runs qwen_image_train_network.py, which trains another model");
        VERIFY_CONTAINS(complaint([] { importConfig({}, {"--network_module", "networks.lora_flux"}); }),
                        "networks.lora_flux is for another model");
        VERIFY_CONTAINS(complaint([] { imported(script, {"--task", "t2v-14B-FC"}); }),
                        "t2v-14B-FC is not one of");
        VERIFY_CONTAINS(
            complaint([] { imported(script, {"--dit", "high.pt", "--dit_high_noise", "low.pt"}); }),
            "the experts are swapped");
        VERIFY_CONTAINS(complaint([] { imported(script, {"--config_file", "gone"}); }),
                        "gone.toml was not found");
    }

    void theListOfSourcesReplacesNoFile() {
        const WanImport import(
            {{"data.toml", edited(dataset, "[25]", "[5, 9]")}, {"job-sources.csv", "mine"}});
        QCOMPARE(import.values("data.path"), "@/job-sources-2.csv");
        import.result.sources->write();
        QCOMPARE(readText(import.scratch / "job-sources.csv"), "mine");
        QCOMPARE(readText(import.scratch / "job-sources-2.csv"), import.result.sources->text);

        const ImportedConfig again =
            importConfig(import.scratch / "data.toml", {}, import.scratch / "job.yaml");
        QCOMPARE(again.sources->file, import.result.sources->file);
        import.scratch.write("job-sources-2.csv", "edited since");
        QVERIFY_THROWS_EXCEPTION(std::system_error, again.sources->write());
        QCOMPARE(readText(import.scratch / "job-sources-2.csv"), "edited since");
    }
};

REGISTER_TEST(TestMusubiTunerImport)

}  // namespace tst_musubi_tuner_import

#include "tst_musubi_tuner_import.moc"
