#include "tests/support/wan_variants.h"
#include "trainer/models/io/model_files.h"

namespace tst_wan_pipelines_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Case {
    std::string name;
    std::string variant;
    int pictures;
    double shift;  // the model's own, as are the next two
    double guidance;
    std::optional<double> lowNoiseGuidance;
};

std::vector<Case> cases() {
    return {
        {"image-to-video", "i2v", 1, 3, 5},       {"first and last frame", "flf2v", 2, 16, 5},
        {"experts", "t2v-experts", 0, 12, 4, 3},  {"experts from a picture", "i2v-experts", 1, 5, 3.5, 3.5},
        {"TI2V from a picture", "ti2v", 1, 5, 5}, {"TI2V from text", "ti2v", 0, 5, 5}};
}

constexpr int steps = 6;

Config configOf(const Case& c, const TextList& overrides = {}) {
    TextList settings{
        "model.text_tokens=published", "optimizer.lr=0.03",  "train.steps=6",
        "train.batch_size=1",          "preview.seed=11",    "preview.negative_prompt=blurry",
        "preview.guidance=auto",       "preview.shift=auto", fmt::format("preview.steps={}", steps)};
    if (c.pictures > 0)
        settings.push_back(fmt::format("preview.images=[{}]", variantFixture("first.png").string()));
    if (c.pictures > 1)
        settings.push_back(fmt::format("preview.last_images=[{}]", variantFixture("last.png").string()));
    return onVariant(c.variant, joined(settings, overrides));
}

nlohmann::json requestOf(const Case& c) {
    nlohmann::json request{{"variant", c.variant},
                           {"prompt", "a red ring"},
                           {"negative_prompt", "blurry"},
                           {"height", 32},
                           {"width", 64},
                           {"num_frames", 9},
                           {"shift", c.shift},
                           {"num_inference_steps", steps},
                           {"guidance_scale", c.guidance},
                           {"max_sequence_length", 512}};
    if (c.lowNoiseGuidance) request["guidance_scale_2"] = *c.lowNoiseGuidance;
    if (c.pictures > 0) request["image"] = variantFixture("first.png");
    if (c.pictures > 1) request["last_image"] = variantFixture("last.png");
    return request;
}

}  // namespace

class TestWanPipelines : public QObject {
    Q_OBJECT

    Scratch scratch_;
    NamedTensors ours_;
    NamedTensors theirs_;

    fs::path checkpointOf(const Case& c) const { return RunFolder(scratch_ / "runs" / c.name).checkpoint(6); }
    static Case current() {
        const std::vector<Case> all = cases();
        return *std::ranges::find(all, QTest::currentDataTag(), &Case::name);
    }

private Q_SLOTS:
    void initTestCase() {
        nlohmann::json requests;
        NamedTensors noises;
        for (const Case& c : cases()) {
            trained(configOf(c), scratch_ / "runs" / c.name);
            LoadedRecipe recipe(configOf(c), checkpointOf(c));
            ours_[c.name] = recipe.preview();
            recipe.exported(scratch_ / c.name);
            requests[c.name] = requestOf(c);
            noises[c.name] =
                randnPerSample({Seed(11) / 0}, "start",
                               c.variant == "ti2v" ? Shape{3, 2, 4, 48} : Shape{3, 4, 8, 4}, at::kCPU);
        }
        writeJson(scratch_ / "request.json", requests);
        writeWeights(scratch_ / "noise.safetensors", noises);
        const Outcome python = runProgram(
            REELSMITH_PYTHON,
            {"-B", inSource("tests/oracle/run_wan_variants.py"), variantFixture(""), scratch_.path()});
        QVERIFY2(python.status == 0,
                 python.err.substr(python.err.size() - std::min<size_t>(python.err.size(), 900)).c_str());
        theirs_ = TensorFile(scratch_ / "answer.safetensors").readAll();
    }

    void diffusersReproducesOurSample_data() {
        QTest::addColumn<int>("unused");
        for (const Case& c : cases()) QTest::newRow(c.name.c_str()) << 0;
    }

    // Our previews are bytes, so theirs are rounded alike.
    void diffusersReproducesOurSample() {
        const std::string name = current().name;
        const auto errorWith = [&](const std::string& lora) {
            return relativeError(ours_.at(name), toPixels(toBytes(toFrames(theirs_.at(name + " " + lora)))));
        };
        VERIFY_WITHIN(errorWith("pytorch_lora_weights"), 1e-3);
        VERIFY_WITHIN(errorWith("comfyui_lora"), 1e-3);
        QVERIFY(errorWith("base") > 0.01);
    }

    void bothExpertsHaveLearnt() {
        for (const char* name : {"experts", "experts from a picture"}) {
            for (const std::string expert : {"high_noise", "low_noise"}) {
                const TensorFile file(scratch_ / name / (expert + "_comfyui_lora.safetensors"));
                QVERIFY(file.read("diffusion_model.blocks.0.self_attn.q.lora_B.weight").any().item<bool>());
            }
        }
    }

    void everyLayoutGivesTheSameSample_data() { diffusersReproducesOurSample_data(); }

    void everyLayoutGivesTheSameSample() {
        const Case c = current();
        const fs::path variant = c.variant;
        const TextList shared{variantSetting("model.vae", variant / "diffusers/vae"),
                              variantSetting("model.text_encoder", variant / "diffusers/text_encoder"),
                              variantSetting("model.tokenizer", variant / "diffusers/tokenizer")};
        TextList comfy;
        for (const fs::path& file : fs::directory_iterator(variantFixture(variant / "comfyui"))) {
            const std::string name = file.filename();
            if (name == "config.json") continue;
            const char* key = name.find("low_noise") != std::string::npos ? "model.low_noise" : "model.path";
            comfy.push_back(variantSetting(name.starts_with("clip") ? "model.image_encoder" : key, file));
        }
        for (const TextList& layout : {TextList{variantSetting("model.path", variant / "original")}, comfy}) {
            LoadedRecipe recipe(configOf(c, joined(shared, layout)), checkpointOf(c));
            VERIFY_WITHIN(relativeError(recipe.preview(), ours_.at(c.name)), 1e-6);
        }
    }

    void mergedExportsStartANewRunAsTheSameModel_data() { diffusersReproducesOurSample_data(); }

    void mergedExportsStartANewRunAsTheSameModel() {
        const Case c = current();
        const Scratch scratch;
        LoadedRecipe(configOf(c, {"export.merge=true"}), checkpointOf(c)).exported(scratch.path());
        LoadedRecipe recipe(configOf(c, {"model.transformer=" + scratch.path().string()}));
        VERIFY_WITHIN(relativeError(recipe.preview(), ours_.at(c.name)), 1e-3);
    }
};

REGISTER_TEST(TestWanPipelines)

}  // namespace tst_wan_pipelines_oracle

#include "tst_wan_pipelines_oracle.moc"
