#include "tests/support/runs.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_unsupported_models {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr auto weightsName = "diffusion_pytorch_model.safetensors";

/// The demos' models, with JSON files that may be changed.
class Models : public Scratch {
public:
    Models() {
        const fs::path source = inSource("resources/models");
        for (const fs::path& file :
             fs::recursive_directory_iterator(source, fs::directory_options::follow_directory_symlink)) {
            const fs::path copy = path() / file.lexically_relative(source);
            if (fs::is_directory(file)) {
                fs::create_directory(copy);
            } else if (file.extension() == ".json" ||
                       file.parent_path() == source / "small-wan/transformer") {
                fs::copy_file(file, copy);
            } else {
                fs::create_symlink(file, copy);
            }
        }
    }

    void patch(const fs::path& file, const std::string& fields) const {
        nlohmann::json json =
            fs::exists(path() / file) ? JsonFile(path() / file).root() : nlohmann::json::object();
        json.update(parseJson(fields));
        write(file, json.dump());
    }

    /// `@` in the settings is this folder.
    std::string refusal(const std::string& demo, const std::string& settings) const {
        const Config config = loadConfig(recipeCatalog(), inSource("configs/demo") / (demo + ".yaml"),
                                         split(replaceAll(settings, "@", path().string()), ' '));
        Log log;
        return complaint([&] { makeRecipe(config, log); });
    }
};

}  // namespace

class TestUnsupportedModels : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void refusesAFieldThatChangesTheResult_data() {
        for (const char* column : {"demo", "settings", "file", "fields", "named"})
            QTest::addColumn<QString>(column);
        const auto row = [](const char* demo, const QString& file, const char* fields, const char* named,
                            QString settings = {}) {
            if (settings.isEmpty()) settings = "model.path=@/" + file.section('/', 0, 0);
            QTest::addRow("%s %s", demo, fields) << demo << settings << file << fields << named;
        };
        row("wan", "small-wan/model_index.json",
            R"({"transformer_2": ["diffusers", "WanTransformer3DModel"]})", "model.low_noise: is needed");
        row("wan", "small-wan/model_index.json", R"({"boundary_ratio": 0.875})",
            "model.low_noise: is needed");
        row("wan", "small-wan/model_index.json", R"({"boundary_ratio": 875})", "boundary_ratio");
        row("wan", "small-wan/transformer/config.json", R"({"in_channels": 24})", "control inputs");
        row("wan", "small-wan/transformer/config.json",
            R"({"_class_name": "WanModel", "model_type": "vace"})", "vace");
        row("wan", "small-wan/model_index.json", R"({"expand_timesteps": true})", "expand_timesteps",
            "model.transformer=@/small-wan");
        row("wan", "small-wan/scheduler/scheduler_config.json", R"({"prediction_type": "epsilon"})",
            "prediction_type");
        row("wan", "small-wan/scheduler/scheduler_config.json", R"({"num_train_timesteps": 1})",
            "num_train_timesteps");
        row("wan", "small-wan/transformer/config.json",
            R"({"_class_name": "SkyReelsV2Transformer3DModel", "num_heads": 3})", "SkyReels");
        row("wan", "small-wan/transformer/config.json",
            R"({"_class_name": "WanModel", "num_heads": 3, "window_size": [8, 8]})", "window_size");
        row("wan", "small-wan/transformer/config.json", R"({"eps": 0.01})", "eps",
            "model.transformer=@/small-wan/transformer/diffusion_pytorch_model.safetensors");
        row("wan", "small-wan/transformer/config.json",
            R"({"num_attention_heads": 6, "attention_head_dim": 16})", "heads of 16",
            "model.transformer=@/small-wan");
        row("wan", "small-wan/text_encoder/config.json", R"({"dense_act_fn": "relu"})", "dense_act_fn");
        row("wan", "small-wan/text_encoder/config.json", R"({"is_decoder": true})", "is_decoder");
        row("distill", "small-sana/text_encoder/config.json", R"({"is_causal": false})", "is_causal");
        row("text2video", "shapes/model_index.json", R"({"controlnet": ["diffusers", "ControlNetModel"]})",
            "controlnet");
        row("text2video", "shapes/scheduler/scheduler_config.json",
            R"({"_class_name": "FlowMatchEulerDiscreteScheduler"})", "FlowMatch");
        row("text2video", "shapes/scheduler/scheduler_config.json", R"({"use_flow_sigmas": true})",
            "use_flow_sigmas");
        row("text2video", "shapes/scheduler/scheduler_config.json", R"({"timestep_type": "continuous"})",
            "timestep_type");
        row("text2video", "shapes/text_encoder/config.json", R"({"use_attention_mask": true})",
            "use_attention_mask");
        row("text2video", "shapes/tokenizer/added_tokens.json", R"({"<cat>": 999})", "<cat>");
        row("text2video", "shapes/tokenizer/tokenizer_config.json",
            R"({"added_tokens_decoder": {"999": {"content": "<dog>"}}})", "<dog>");
        row("text2video", "shapes/tokenizer/tokenizer_config.json", R"({"padding_side": "left"})",
            "padding_side");
        for (const char* demo : {"animatediff", "outpaint", "pose"})
            row(demo, "still-shapes/model_index.json",
                R"({"motion_adapter": ["diffusers", "MotionAdapter"]})", "motion_adapter");
        row("outpaint", "small-sam/config.json", R"({"hidden_act": "relu"})", "hidden_act",
            "anchor.encoder=@/small-sam");
    }

    void refusesAFieldThatChangesTheResult() {
        QFETCH(QString, demo);
        QFETCH(QString, settings);
        QFETCH(QString, file);
        QFETCH(QString, fields);
        QFETCH(QString, named);
        const Models models;
        models.patch(file.toStdString(), fields.toStdString());
        VERIFY_CONTAINS(models.refusal(demo.toStdString(), settings.toStdString()), named.toStdString());
    }

    void takesPartsAndFieldsThatAreOff() {
        const Models models;
        models.patch("small-wan/model_index.json",
                     R"({"transformer_2": [null, null], "boundary_ratio": null, "expand_timesteps": false})");
        models.patch("small-wan/scheduler/scheduler_config.json",
                     R"({"prediction_type": "flow_prediction", "use_flow_sigmas": true, "flow_shift": 3.0})");
        QCOMPARE(models.refusal("wan", "model.path=@/small-wan"), "nothing thrown");
        models.patch(
            "still-shapes/model_index.json",
            R"({"safety_checker": ["stable_diffusion", "StableDiffusionSafetyChecker"], "requires_safety_checker": true, "image_encoder": [null, null]})");
        models.patch("still-shapes/scheduler/scheduler_config.json", R"({"_class_name": "PNDMScheduler"})");
        models.patch("still-shapes/tokenizer/tokenizer_config.json",
                     R"({"added_tokens_decoder": {"0": {"content": "!"}}})");
        QCOMPARE(models.refusal("animatediff", "model.path=@/still-shapes"), "nothing thrown");
    }

    void knowsWansExpertsByName() {
        const Models models;
        const auto asFile = [&](const std::string& name) {
            fs::create_directories((models / name).parent_path());
            fs::copy_file(models / "small-wan/transformer" / weightsName, models / name);
            return models.refusal("wan", "model.transformer=@/" + name);
        };
        for (const char* name : {"wan2.2_t2v_high_noise_14B_fp16.safetensors", "T2V-A14B-LOW.safetensors",
                                 "models--Comfy-Org--Wan_2.2_ComfyUI_Repackaged/blobs/0123"})
            VERIFY_CONTAINS(asFile(name), "is an expert of Wan 2.2");
        for (const char* name :
             {"wan2.1_t2v_14B_fp16.safetensors", "wan_2200.safetensors", "3fa14b.safetensors"})
            QCOMPARE(asFile(name), "nothing thrown");
        fs::rename(models / "small-wan/transformer", models / "small-wan/low_noise_model");
        VERIFY_CONTAINS(models.refusal("wan", "model.transformer=@/small-wan/low_noise_model/"),
                        "is an expert of Wan 2.2");
        VERIFY_CONTAINS(models.refusal("wan", "model.path=@/small-wan"), "has no high-noise expert");
    }

    void aFileKeepsTheConfigBesideIt() {
        const Models models;
        QCOMPARE(
            models.refusal("wan",
                           fmt::format("model.vae=@/small-wan/vae/{0} model.path=@/small-wan/transformer/{0} "
                                       "model.text_encoder=@/small-wan/text_encoder",
                                       weightsName)),
            "nothing thrown");
    }

    void refusesMotionModulesWithAnInputLayer() {
        const Scratch scratch;
        writeWeights(scratch / "pia.safetensors", {{"conv_in.weight", at::zeros({1})}});
        ParameterSet unet;
        VERIFY_CONTAINS(complaint([&] { bindMotion(unet, TensorFile(scratch / "pia.safetensors")); }),
                        "input layer");
    }
};

REGISTER_TEST(TestUnsupportedModels)

}  // namespace tst_unsupported_models

#include "tst_unsupported_models.moc"
