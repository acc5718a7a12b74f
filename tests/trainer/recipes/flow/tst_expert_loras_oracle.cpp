// The LoRA files of a model with experts, and musubi-tuner's layout.

#include "tests/support/video_runs.h"
#include "toy_family.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/common/video/lora.h"
#include "trainer/recipes/flow/recipe.h"

namespace tst_expert_loras_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestExpertLoras : public QObject {
    Q_OBJECT

    Scratch scratch_;
    toy::Family family_;
    FamilyRegistry registry_{{&family_}};
    Job::RecipeFactory make_ = std::bind_front(flow::createFor, std::cref(registry_));

    Config toyConfig(const TextList& overrides = {}) const {
        return onFixture("wan", "wan",
                         joined({"model.path=" + (scratch_ / "toy").string(), "model.lora_rank=2",
                                 "model.text_tokens=published", "data.width=24", "data.height=12"},
                                overrides));
    }

    std::string refusal(const TextList& overrides) const {
        Log log;
        return complaint([&] { make_(toyConfig(overrides), log); });
    }

    /// A LoRA for the toy model, all of whose values are `value`.
    std::string toyLora(const std::string& name, double value,
                        const std::map<std::string, std::string>& metadata = {},
                        const Shape& weight = {8, 5}) const {
        const fs::path file = scratch_ / (name + ".safetensors");
        writeWeights(file,
                     {{"transformer.layers.0.text_proj.lora_A.weight", at::full({2, weight[1]}, value)},
                      {"transformer.layers.0.text_proj.lora_B.weight", at::full({weight[0], 2}, value)}},
                     metadata);
        return file;
    }

private Q_SLOTS:
    void initTestCase() { toy::writePipeline(scratch_ / "toy", toy::Model(family_)); }

    void eachExpertStartsFromItsOwnFileAndIsExportedUnderItsName() {
        const auto exported = [&](const std::string& high, const std::string& low, const char* name) {
            const Config config =
                toyConfig({"model.lora_start=" + high, "model.lora_start_low_noise=" + low});
            return LoadedRecipe(config, {}, make_).exported(scratch_ / name);
        };
        const fs::path first = exported(toyLora("a", 1), toyLora("b", 2), "first");
        for (const fs::path& folder : {first, exported(first, first, "second")}) {
            QCOMPARE(namesIn(folder).size(), 2U);
            for (const auto& [expert, value] : {std::pair("high_noise", 1.0), std::pair("low_noise", 2.0)}) {
                const fs::path file = folder / (expert + std::string("_pytorch_lora_weights.safetensors"));
                QVERIFY(TensorFile(file)
                            .read("transformer.layers.0.text_proj.lora_B.weight")
                            .allclose(at::full({8, 2}, value)));
                const auto metadata = safetensorsMetadata(file);
                QCOMPARE(metadata.at("expert"), expert);
                for (const auto& note : metadata)
                    QVERIFY2(note.second.find('/') == std::string::npos, note.first.c_str());
            }
        }
    }

    void aFileOfTheOtherExpertIsRefused_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("expert");
        QTest::addColumn<QString>("reason");
        QTest::newRow("metadata") << "cat" << "low_noise" << "metadata";
        QTest::newRow("ai-toolkit") << "cat_low_noise" << "" << "name";
        QTest::newRow("a subject too") << "high_heels-LowNoise" << "" << "name";
        QTest::newRow("capitals") << "Lightning_4steps_LOW_fp16" << "" << "name";
        QTest::newRow("last word") << "cat_low" << "" << "name";
        QTest::newRow("metadata outranks the name") << "cat_low_noise" << "high_noise" << "";
        QTest::newRow("only a subject") << "low_angle" << "" << "";
        QTest::newRow("inside a word") << "GLOW_slow" << "" << "";
        QTest::newRow("both") << "high_noise_and_low_noise" << "" << "";
    }

    void aFileOfTheOtherExpertIsRefused() {
        QFETCH(QString, name);
        QFETCH(QString, expert);
        QFETCH(QString, reason);
        const std::string file = toyLora(name.toStdString(), 1, {{"expert", expert.toStdString()}});
        Log log;
        for (const std::string key : {"model.lora_start", "preview.loras"}) {
            if (reason.isEmpty()) {
                QVERIFY(make_(toyConfig({fmt::format("{}={}", key, file)}), log) != nullptr);
            } else {
                VERIFY_CONTAINS(refusal({fmt::format("{}={}", key, file)}),
                                fmt::format("{}: {} is for the low-noise expert, by its {}", key, file,
                                            reason.toStdString()));
            }
        }
    }

    void otherPairingsAreRefused() {
        const std::string low = "model.lora_start_low_noise=";
        VERIFY_CONTAINS(refusal({low + toyLora("cat_high_noise", 1)}), "is for the high-noise expert");
        // Its values are never read.
        VERIFY_CONTAINS(refusal({low + toyLora("large", NAN, {}, {16, 10})}),
                        "It is for a model of another size");
        VERIFY_CONTAINS(refusal({low + toyLora("a", 1), "model.lora_rank=0"}),
                        "model.lora_start_low_noise: is only for a LoRA");
        for (const std::string& key : {low, std::string("preview.low_noise_loras=")})
            VERIFY_CONTAINS(refusalOf(onFixture("wan", "wan", {key + toyLora("a", 1)})),
                            "is for a model with two experts");
    }

    void anExpertThatTrainsAloneKeepsItsNameInAnExportWithoutTheModel() {
        const Config config = onFixture("wan", "wan");
        const fs::path checkpoint = trained(config, scratch_ / "run").checkpoint(2);
        Manifest manifest = readManifest(checkpoint);
        QCOMPARE(manifest.loraMetadata.at("transformer").at("expert"), "");
        manifest.loraMetadata["transformer"] = {{"expert", "low_noise"}, {"architecture", "Wan of a test"}};
        const auto metadataWith = [&](const std::string& sampler) {
            const Config chosen = config.with("preview.sampler", sampler);
            LoraCheckpoint::open(chosen, checkpoint, manifest, WeightKind::Trained)
                .value()
                .exportTo(scratch_ / sampler, chosen, at::kFloat);
            return safetensorsMetadata(scratch_ / sampler / "low_noise_comfyui_lora.safetensors");
        };
        QCOMPARE(metadataWith("euler").at("sampler"), "euler");
        const auto metadata = metadataWith("auto");
        QCOMPARE(metadata.at("sampler"), "unipc");
        QCOMPARE(metadata.at("architecture"), "Wan of a test");
        QCOMPARE(
            namesIn(scratch_ / "auto"),
            (std::set<std::string>{"low_noise_comfyui_lora.safetensors", "low_noise_musubi_lora.safetensors",
                                   "low_noise_pytorch_lora_weights.safetensors"}));
    }

    void aStartForAnExpertThatDoesNotTrainIsRefused() {
        const Config config = toyConfig({"model.lora_start=" + toyLora("a", 1)});
        const LoraOptions options = LoraOptions::from(config);
        const toy::Model model(family_);
        ParameterSet parameters;
        model.makeTransformer(injectTransformerAdapters(parameters, options, family_));
        parameters.loader().bind(openWeights(scratch_ / "toy/transformer_2"));
        Log log;
        const LoraModel low = transformerLoraModel(parameters, family_, model.denoisers().back());
        VERIFY_CONTAINS(complaint([&] { prepareLoraTraining(config, options, {low}, log); }),
                        "model.lora_start: is for the high-noise expert, which does not train");
    }

    // musubi-tuner names a module "lora_unet_" and its path in Wan's own model, with underscores for dots.
    void musubiGetsItsModulesAndWeReadThemBack() {
        const Config config =
            onFixture("wan", "wan", {"model.lora_rank=4", "model.lora_alpha=1", "optimizer.lr=0.05"});
        const fs::path folder =
            LoadedRecipe(config, trained(config, scratch_ / "wan").checkpoint(2)).exported(scratch_ / "lora");
        const TensorFile musubi(folder / "musubi_lora.safetensors");
        QCOMPARE(musubi.entries().size(), 60U);
        for (const int block : {0, 1}) {
            for (const char* layer :
                 {"self_attn_q", "self_attn_k", "self_attn_v", "self_attn_o", "cross_attn_q", "cross_attn_k",
                  "cross_attn_v", "cross_attn_o", "ffn_0", "ffn_2"}) {
                const std::string module = fmt::format("lora_unet_blocks_{}_{}.", block, layer);
                QCOMPARE(musubi.read(module + "alpha").item<double>(), 4.0);
                QCOMPARE(musubi.read(module + "lora_down.weight").size(0), 4);
                QVERIFY(musubi.read(module + "lora_up.weight").any().item<bool>());
            }
        }
        const fs::path again = LoadedRecipe(config.with("model.lora_start", musubi.path().string()))
                                   .exported(scratch_ / "again");
        QVERIFY(sameTensors(again / "pytorch_lora_weights.safetensors",
                            folder / "pytorch_lora_weights.safetensors"));
    }
};

REGISTER_TEST(TestExpertLoras)

}  // namespace tst_expert_loras_oracle

#include "tst_expert_loras_oracle.moc"
