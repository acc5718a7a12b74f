#include "tests/support/testing.h"
#include "trainer/config/loader.h"
#include "trainer/config/recipe/follow_up.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_recipe_info {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Config configOf(const std::string& recipe, const std::string& model, TextList settings = {}) {
    settings.insert(settings.end(), {"model.path=" + model, "data.path=/nowhere/clips"});
    return parseConfig(recipeCatalog(), fmt::format("recipe: {}\n", recipe), "/nowhere/job.yaml", settings)
        .config.value();
}

DataRequirements requirementsOf(const std::string& recipe, const std::string& model,
                                const TextList& settings = {}) {
    const Config config = configOf(recipe, model, settings);
    return config.info().requirements(config);
}

QList<int> numbersOf(const DataRequirements& requirements) {
    const ClipRequirements& clips = requirements.clips;
    return {clips.sizeMultiple, clips.frameStep, clips.frameOffset, clips.latentChannels};
}

}  // namespace

class TestRecipeInfo : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyRecipeAgreesWithItsSettings() {
        for (const Schema& schema : recipeCatalog()) {
            const RecipeInfo& info = schema.info;
            const char* name = schema.recipe.c_str();
            const auto has = [&](const std::string& key) { return schema.find(key) != nullptr; };
            QVERIFY2(info.takesClips() == has("data.pictures"), name);
            QVERIFY2(info.takesClips() == (info.requirements != nullptr), name);
            QVERIFY2((info.data == DataKind::CaptionedClips) == has("train.caption_dropout"), name);
            QVERIFY2((info.data == DataKind::ClipsWithControls) == has("data.draw_faces"), name);
            QVERIFY2(info.lora.has_value() == has("model.lora_rank"), name);
            QVERIFY2(info.sampling.prompts == has("preview.prompts"), name);
            QVERIFY2(info.sampling.exampleClips == has("preview.clips"), name);
            QVERIFY2(info.sampling.laterPrompts == has("preview.later_prompts"), name);
            TextList files;
            for (const Setting& setting : schema.settings) {
                if (setting.section() == "sample" && setting.isPath()) files.push_back(setting.key);
            }
            QVERIFY2(info.sampling.files == files, name);
            if (const auto& canvas = info.sampling.canvas) {
                const TextList keys{canvas->source, canvas->width, canvas->height, canvas->left, canvas->top};
                QVERIFY2(std::ranges::all_of(keys, has), name);
            }
            for (const auto& legacy : info.legacyDefaults) QVERIFY2(has(legacy.first), name);
        }
    }

    void captionsAreCutWhereTheModelCutsThem_data() {
        QTest::addColumn<QString>("recipe");
        QTest::addColumn<QString>("model");
        QTest::addColumn<int>("tokens");

        const Scratch& folder = scratch_;
        folder.write("one/transformer/config.json", R"({"_class_name": "SanaVideoTransformer3DModel"})");
        folder.write("sana-video/config.json", R"({"_class_name": "WanModel"})");
        const auto local = [&](const char* name) { return QString::fromStdString((folder / name).string()); };
        QTest::newRow("CLIP") << "text2video" << "hf://owner/name" << 75;
        QTest::newRow("SANA by its config") << "flow" << local("one") << 300;
        QTest::newRow("the config wins over the name") << "flow" << local("sana-video") << 512;
        QTest::newRow("SANA before its download")
            << "flow" << "hf://Efficient-Large-Model/SANA-Video_2B_480p_diffusers" << 300;
        QTest::newRow("SANA in one file") << "flow" << local("SANA_Video_2B_480p.pth") << 300;
        QTest::newRow("unknown takes the longest") << "flow" << "hf://owner/name" << 512;
    }

    void captionsAreCutWhereTheModelCutsThem() {
        QFETCH(QString, recipe);
        QFETCH(QString, model);
        QTEST(requirementsOf(recipe.toStdString(), model.toStdString()).captionTokens, "tokens");
    }

    void textTokensOverrideTheFamilys() {
        QCOMPARE(requirementsOf("flow", "hf://owner/SANA-Video", {"model.text_tokens=64"}).captionTokens, 64);
    }

    void clipsAreShapedForWansAutoencoder() {
        QCOMPARE(numbersOf(requirementsOf("flow", "/nowhere")), (QList{16, 4, 1, 16}));
        const Scratch model;
        model.write("vae/config.json", R"({"_class_name": "AutoencoderKLWan"})");
        QCOMPARE(numbersOf(requirementsOf("autoencoder", model.path())), (QList{8, 4, 1, 0}));
        model.write("vae/config.json",
                    R"({"z_dim": 6, "dim_mult": [1, 2, 2], "temperal_downsample": [false, true]})");
        QCOMPARE(numbersOf(requirementsOf("flow", model.path())), (QList{8, 2, 1, 6}));
    }

    void wansVariantsAreKnownByTheirConfigOrElseTheirName() {
        const auto factsOf = [](const std::string& model) {
            const ClipRequirements clips = requirementsOf("flow", model).clips;
            return fmt::format("{} {} {}", clips.sizeMultiple, clips.fps, clips.acceptsImages);
        };
        QCOMPARE(factsOf("hf://Wan-AI/Wan2.2-T2V-A14B"), "16 16 true");
        QCOMPARE(factsOf("hf://Wan-AI/Wan2.2-TI2V-5B-Diffusers"), "32 24 true");
        QCOMPARE(factsOf("/models/wan2.1_i2v_480p_14B_fp16.safetensors"), "16 16 false");
        const Scratch model;
        model.write("config.json", R"({"_class_name": "WanModel", "in_dim": 48, "out_dim": 48})");
        QCOMPARE(factsOf(model.path()), "32 24 true");
        model.write("high_noise_model/config.json",
                    R"({"_class_name": "WanModel", "in_dim": 36, "out_dim": 16})");
        QCOMPARE(factsOf(model.path()), "16 16 false");
    }

    void theTextWidthIsTheModels() {
        const Scratch model;
        QCOMPARE(requirementsOf("text2video", model.path()).clips.textWidth, 0);
        model.write("text_encoder/config.json", R"({"hidden_size": 24})");
        QCOMPARE(requirementsOf("text2video", model.path()).clips.textWidth, 24);
        model.write("transformer/config.json", R"({"_class_name": "WanTransformer3DModel", "text_dim": 40})");
        QCOMPARE(requirementsOf("flow", model.path()).clips.textWidth, 40);
        model.write("transformer/config.json",
                    R"({"_class_name": "SanaVideoTransformer3DModel", "caption_channels": 56})");
        QCOMPARE(requirementsOf("flow", model.path()).clips.textWidth, 56);
    }

    void poseTakesItsOwnAutoencoder() {
        const Scratch vae;
        vae.write("config.json", R"({"block_out_channels": [8, 8]})");
        const Config config = configOf("pose", "/nowhere", {"model.vae=" + vae.path().string()});
        QCOMPARE(config.info().requirements(config).clips.sizeMultiple, 2);
        QCOMPARE(std::ranges::count(config.info().requirementKeys, "model.vae"), 1);
    }

    void anInvalidModelConfigGivesThePublishedSizes() {
        const Scratch model;
        model.write("config.json",
                    R"({"_class_name": 3, "block_out_channels": [], "z_dim": -1, "patch_size": "x"})");
        QCOMPARE(numbersOf(requirementsOf("text2video", model.path())), (QList{8, 1, 0, 4}));
        QCOMPARE(numbersOf(requirementsOf("autoencoder", model.path())), (QList{8, 1, 0, 0}));
        QCOMPARE(numbersOf(requirementsOf("flow", model.path())), (QList{16, 4, 1, 16}));
        QCOMPARE(numbersOf(requirementsOf("mae", model.path())), (QList{16, 2, 0, 0}));
    }

    void patchesComeFromSettingsThenTheModelThenItsSize() {
        const Scratch model;
        QCOMPARE(numbersOf(requirementsOf("mae", "", {"model.size=giant"})), (QList{14, 2, 0, 0}));
        model.write("config.json", R"({"patch_size": 4, "tubelet_size": 3})");
        QCOMPARE(numbersOf(requirementsOf("mae", model.path())), (QList{4, 3, 0, 0}));
        QCOMPARE(numbersOf(requirementsOf("mae", model.path(), {"model.patch=8"})), (QList{8, 3, 0, 0}));
    }

    void outpaintingNeedsRoomForItsWindows() {
        // With masks the window is all that must fit: 512×256, or half of that before enlarging.
        const ClipRequirements clips =
            requirementsOf("outpaint", "/nowhere",
                           {"windows.kind=masks", "windows.max_enlargement=2", "data.height=256"})
                .clips;
        QCOMPARE(clips.minWidth, 256);
        QCOMPARE(clips.minHeight, 128);
        QCOMPARE(clips.latentChannels, 0);
    }

    void poseStageOneIsFollowedByStageTwo() {
        const Config first =
            configOf("pose", "/nowhere",
                     {"seed=7", "model.lora_rank=2", "train.batch_size=4", "optimizer.freeze=[conv_in]"});
        const FollowUp next = first.info().followUp(first).value();
        QCOMPARE(next.config.text("model.stage"), "2");
        QCOMPARE(next.config.integer("seed"), 7);
        QCOMPARE(next.config.integer("model.lora_rank"), 0);
        QCOMPARE(next.config.integer("train.batch_size"), 1);
        QVERIFY(next.config.list("optimizer.freeze").empty());
        QCOMPARE(next.exportOverrides, TextList{"export.merge=true"});
        QVERIFY(next.config.has(next.weightsKey));
        for (const Setting& input : next.inputs) QVERIFY(next.config.has(input.key));
        QVERIFY(!first.info().followUp(next.config));
    }

private:
    Scratch scratch_;
};

REGISTER_TEST(TestRecipeInfo)

}  // namespace tst_recipe_info

#include "tst_recipe_info.moc"
