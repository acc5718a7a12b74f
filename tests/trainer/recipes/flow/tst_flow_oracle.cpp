#include "tests/support/video_runs.h"
#include "trainer/diffusion/flow.h"
#include "trainer/models/io/model_files.h"
#include "trainer/weights/files/safetensors.h"

namespace tst_flow_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Config wan(const TextList& overrides = {}) {
    return onFixture("wan", "wan",
                     joined({"model.lora_rank=4", "model.lora_alpha=2", "optimizer.lr=0.05",
                             "preview.steps=5", "preview.guidance=3", "preview.shift=4",
                             "preview.negative_prompt=blurry", "preview.seed=11", "preview.sampler=euler"},
                            overrides));
}

Config sana(const TextList& overrides = {}) {
    return onFixture("wan", "sana", joined({"model.lora_rank=0", "preview.steps=2"}, overrides));
}

std::string given(const char* key, const fs::path& name) {
    return fmt::format("{}={}", key, videoFixture(name).string());
}

}  // namespace

class TestFlowOracle : public QObject {
    Q_OBJECT

    Scratch scratch_;
    fs::path checkpoint_;
    Tensor ours_;
    NamedTensors request_;
    NamedTensors theirs_;

    fs::path lora() const { return scratch_ / "lora/pytorch_lora_weights.safetensors"; }

private Q_SLOTS:
    void initTestCase() {
        checkpoint_ = trained(wan(), scratch_ / "run").checkpoint(2);
        ours_ = LoadedRecipe(wan(), checkpoint_).preview();
        LoadedRecipe(wan(), checkpoint_).exported(scratch_ / "lora");
        LoadedRecipe(wan({"export.merge=true"}), checkpoint_).exported(scratch_ / "merged");
        LoadedRecipe(wan({"export.merge=true", "export.layout=original"}), checkpoint_)
            .exported(scratch_ / "original");
        LoadedRecipe(sana()).exported(scratch_ / "sana");

        request_ = {{"noise", randnPerSample({Seed(11) / 0}, "start", {2, 2, 4, 4}, at::kCPU)},
                    {"text", at::randn({1, 5, 32}, makeGenerator(Seed()))}};
        writeSafetensors(scratch_ / "request.safetensors", request_);
        writeJson(scratch_ / "request.json", {{"prompt", "a red ring"},
                                              {"negative_prompt", "blurry"},
                                              {"height", 16},
                                              {"width", 32},
                                              {"num_frames", 5},
                                              {"num_inference_steps", 5},
                                              {"guidance_scale", 3},
                                              {"max_sequence_length", 24},
                                              {"shift", 4}});
        const Outcome python = runProgram(REELSMITH_PYTHON, {"-B", inSource("tests/oracle/run_wan_export.py"),
                                                             videoFixture("wan"), scratch_.path()});
        QVERIFY2(python.status == 0,
                 python.err.substr(python.err.size() - std::min<size_t>(python.err.size(), 900)).c_str());
        theirs_ = TensorFile(scratch_ / "answer.safetensors").readAll();
    }

    void wanPipelineReproducesOurSample_data() {
        QTest::addColumn<int>("unused");
        for (const char* name : {"diffusers LoRA", "ComfyUI LoRA", "merged", "merged with the original keys"})
            QTest::newRow(name) << 0;
    }

    // Our previews are bytes, so theirs are rounded alike.
    void wanPipelineReproducesOurSample() {
        const auto rounded = [&](const std::string& name) {
            return toPixels(toBytes(toFrames(theirs_.at(name))));
        };
        VERIFY_WITHIN(relativeError(ours_, rounded(QTest::currentDataTag())), 1e-3);
        QVERIFY(relativeError(ours_, rounded("base")) > 0.02);
    }

    void diffusersLoadsOurSana() {
        const LoadedTransformer model("sana/transformer");
        const Tensor output = (*model.network)(request_.at("noise"), at::full({1}, 500.0),
                                               Conditioning::of(request_.at("text")));
        VERIFY_WITHIN(relativeError(output, theirs_.at("sana")), oracleTolerance);
    }

    void comfyUiGetsTheOriginalKeys() {
        std::set<std::string> expected;
        for (const int block : {0, 1}) {
            for (const char* layer :
                 {"self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "cross_attn.q", "cross_attn.k",
                  "cross_attn.v", "cross_attn.o", "ffn.0", "ffn.2"}) {
                for (const char side : {'A', 'B'})
                    expected.insert(
                        fmt::format("diffusion_model.blocks.{}.{}.lora_{}.weight", block, layer, side));
            }
        }
        const TensorFile file(scratch_ / "lora/comfyui_lora.safetensors");
        for (const std::string& key : expected) QVERIFY2(file.entries().contains(key), key.c_str());
        QCOMPARE(file.entries().size(), expected.size());
        QCOMPARE(TensorFile(checkpoint_ / "transformer.safetensors").entries().size(), expected.size());
    }

    void eachExportStartsANewRunAsTheSameModel_data() {
        QTest::addColumn<TextList>("settings");
        QTest::newRow("LoRA") << TextList{"model.lora_start=" + lora().string()};
        QTest::newRow("ComfyUI's LoRA")
            << TextList{"model.lora_start=" + (scratch_ / "lora/comfyui_lora.safetensors").string()};
        QTest::newRow("merged") << TextList{"model.transformer=" + (scratch_ / "merged").string()};
        QTest::newRow("one file") << TextList{"model.transformer=" +
                                              (scratch_ / "original/transformer.safetensors").string()};
    }

    void eachExportStartsANewRunAsTheSameModel() {
        QFETCH(TextList, settings);
        VERIFY_WITHIN(relativeError(LoadedRecipe(wan(settings)).preview(), ours_), 1e-3);
    }

    void aFileOfTheTransformerTakesItsPartsFromSettings() {
        const TextList file{given("model.path", "original-wan/comfyui.safetensors")};
        VERIFY_CONTAINS(refusalOf(wan(file)), "model.vae: is needed");
        const Config whole =
            wan(joined(file, {given("model.vae", "wan/vae"), given("model.text_encoder", "wan/text_encoder"),
                              given("model.tokenizer", "wan/tokenizer")}));
        QVERIFY(LoadedRecipe(whole).preview().equal(LoadedRecipe(wan()).preview()));
    }

    void theLossIsThatOfTheFlow() {
        const Config config = sana({"diffusion.timesteps=uniform", "diffusion.shift=3"});
        const NamedTensors pass = fixtureTensors("video/sana");
        const Batch batch{.tensors = {{"latent_mean", pass.at("noisy")}, {"text_embedding", pass.at("text")}},
                          .seeds = {Seed(1), Seed(2)}};
        const Tensor clean =
            (pass.at("noisy") - at::tensor({0.3F, -0.2F, 0.1F, 0.0F})) / at::tensor({1.5F, 0.7F, 2.0F, 1.1F});
        const Tensor noise = randnPerSample(batch.seeds, "noise", clean.sizes().slice(1), at::kCPU);
        const Tensor even =
            at::tensor({(Seed(1) / "timestep").uniform(), (Seed(2) / "timestep").uniform()}).to(at::kFloat);
        const Tensor sigma = (3 * even / (1 + 2 * even)).view({2, 1, 1, 1, 1});
        const Tensor answer = (*LoadedTransformer("sana/transformer").network)(
            (1 - sigma) * clean + sigma * noise, 1000 * sigma.flatten(), Conditioning::of(pass.at("text")));
        VERIFY_WITHIN(relativeError(LoadedRecipe(config)->updates().at(0).losses(batch).at("loss"),
                                    (answer - (noise - clean)).square().mean()),
                      1e-5);
    }

    void levelsAreLogitNormal() {
        const Config config = sana({"diffusion.logit_mean=0.5", "diffusion.logit_std=2"});
        const auto distribution = flow::SigmaDistribution::from(config);
        std::vector<double> levels(40'000);
        for (int64_t i = 0; i < std::ssize(levels); ++i) levels[i] = distribution.sample(Seed(i), 3);
        const Tensor logits = at::tensor(levels).logit();  // a shift adds its logarithm to these
        QVERIFY(std::abs(logits.mean().item<double>() - (0.5 + std::log(3))) < 0.03);
        QVERIFY(std::abs(logits.std().item<double>() - 2) < 0.03);
    }

    void clipsAreSnappedAndTheLogSaysSo() {
        const Scratch scratch;
        const std::string log = readText(
            trained(wan({"data.frames=7", "data.width=30", "data.height=20"}), scratch.path()).log());
        VERIFY_CONTAINS(log, "training on 5 frames, not 7: this model needs 4n+1");
        VERIFY_CONTAINS(log, "training at 32×16, not 30×20: this model needs multiples of 16");
    }

    void theTextEncoderLeavesMemoryOnceCaptionsAreCached() {
        const Scratch scratch;
        Log log;
        const Job job(wan({"preview.every=1", "cache.path=" + (scratch / "cache").string()}), makeRecipe,
                      log);
        std::optional<bool> loaded;
        const auto look = [&] {
            loaded = std::ranges::any_of(job.recipe->encoders().networks(), [](const ParameterSet* network) {
                return network->residency().isLoaded();
            });
        };
        QCOMPARE(train(job, RunFolder(scratch / "run"), log, atStep(1, look)), ExitCode::Done);
        QCOMPARE(loaded, std::optional(false));
    }

    void partsThatDoNotFitAreRefused_data() {
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<QString>("message");
        const std::string small = inSource("resources/models/small-wan");
        QTest::newRow("weights of another size")
            << TextList{"model.transformer=" + small} << "is [96], not [32]";
        QTest::newRow("weights of the other family")
            << TextList{given("model.transformer", "sana")} << "Unused tensors";
        QTest::newRow("a LoRA for another size")
            << TextList{"model.path=" + small, "model.lora_start=" + lora().string()} << "[4, 96]";
        QTest::newRow("a LoRA as weights")
            << TextList{"model.transformer=" + lora().string()} << "holds neither";
        QTest::newRow("another autoencoder") << TextList{"model.vae=" + small + "/vae"}
                                             << "has 8 latent channels, and the transformer takes 4";
        QTest::newRow("an image autoencoder")
            << TextList{"model.vae=" + inSource("resources/models/shapes/vae").string()}
            << "AutoencoderKLWan";
        QTest::newRow("the other text encoder")
            << TextList{given("model.text_encoder", "sana/text_encoder")} << "umT5";
    }

    void partsThatDoNotFitAreRefused() {
        QFETCH(TextList, settings);
        QFETCH(QString, message);
        VERIFY_CONTAINS(refusalOf(wan(settings)), message.toStdString());
    }
};

REGISTER_TEST(TestFlowOracle)

}  // namespace tst_flow_oracle

#include "tst_flow_oracle.moc"
