#include "tests/support/ranks.h"
#include "tests/support/wan_variants.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/demo/demo_clips.h"
#include "trainer/models/spec/experts.h"
#include "trainer/recipes/flow/noise_levels.h"
#include "trainer/weights/files/safetensors.h"

namespace tst_wan_training_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// The noise levels of 20,000 samples with latents of [f,h,w].
Tensor levelsOf(const Config& config, size_t denoiser, const Shape& grid = {3, 4, 8}) {
    Log log;
    const flow::Pipeline pipeline(config, VideoComponents(config, "model", log), LoraOptions::from(config));
    std::vector<Seed> seeds(20'000);
    for (int64_t i = 0; i < std::ssize(seeds); ++i) seeds[i] = Seed(i);
    return at::tensor(flow::NoiseLevels(config, pipeline)
                          .sample(seeds, pipeline.denoisers.at(denoiser), {1, grid[0], grid[1], grid[2], 4}));
}

Batch batchFor(int64_t channels, Seed globalBatchSeed, int64_t frames = 3) {
    const std::vector seeds{Seed(1), Seed(2)};
    return {.tensors = {{"latent_mean", randnPerSample(seeds, "latents", {frames, 2, 4, channels}, at::kCPU)},
                        {"text_embedding", randnPerSample(seeds, "text", {24, 32}, at::kCPU)}},
            .seeds = seeds,
            .globalBatchSeed = globalBatchSeed};
}

}  // namespace

class TestWanTraining : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aRangeKeepsTheShapeOfTheDistribution_data() {
        QTest::addColumn<std::string>("variant");
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<size_t>("denoiser");
        QTest::addColumn<double>("low");
        QTest::addColumn<double>("high");
        const auto row = [](const char* name, const std::string& variant, const TextList& settings,
                            size_t denoiser, double low, double high) {
            QTest::newRow(name) << variant << settings << denoiser << low << high;
        };
        row("a range", "ti2v", {"diffusion.min_sigma=0.3", "diffusion.max_sigma=0.8"}, 0, 0.3, 0.8);
        row("high noise", "t2v-experts", {}, 0, 0.875, 1);
        row("low noise", "t2v-experts", {}, 1, 0, 0.875);
        row("high noise from a picture", "i2v-experts", {}, 0, 0.9, 1);
        row("a boundary and a range", "t2v-experts", {"model.boundary=0.7", "diffusion.min_sigma=0.4"}, 1,
            0.4, 0.7);
    }

    void aRangeKeepsTheShapeOfTheDistribution() {
        QFETCH(std::string, variant);
        QFETCH(TextList, settings);
        QFETCH(size_t, denoiser);
        QFETCH(double, low);
        QFETCH(double, high);
        const Tensor levels = levelsOf(onVariant(variant, joined(settings, {"diffusion.shift=3"})), denoiser);
        QVERIFY(levels.min().item<double>() >= low && levels.max().item<double>() < high);
        const Tensor all = (at::randn({400'000}, makeGenerator(Seed()), at::kDouble) + std::log(3)).sigmoid();
        const Tensor quartiles = at::tensor({0.25, 0.5, 0.75});
        const Tensor kept = all.masked_select(all.ge(low).logical_and(all.lt(high)));
        VERIFY_WITHIN((levels.quantile(quartiles) - kept.quantile(quartiles)).abs().max().item<double>(),
                      0.006);
    }

    void aRangeFarInATailIsStillDrawnFrom() {
        const Tensor levels = levelsOf(onVariant("t2v-experts", {"diffusion.logit_mean=-10"}), 0);
        QVERIFY(levels.min().item<double>() >= 0.875 && levels.max().item<double>() < 0.97);
        QVERIFY(levels.std().item<double>() > 0.004);
    }

    // A shift adds its logarithm to the logits, whose mean is otherwise 0.
    void theShiftFollowsTheTokens() {
        const auto shiftOf = [](const TextList& settings, const Shape& grid) {
            return std::exp(levelsOf(onVariant("ti2v", settings), 0, grid).logit().mean().item<double>());
        };
        const TextList byRoot{"diffusion.shift=3", "diffusion.shift_tokens=100"};
        VERIFY_WITHIN(std::abs(shiftOf(byRoot, {1, 20, 20}) / 3 - 1), 0.02);
        VERIFY_WITHIN(std::abs(shiftOf(byRoot, {9, 20, 20}) / 9 - 1), 0.02);
        VERIFY_WITHIN(std::abs(shiftOf({"diffusion.shift=flux"}, {9, 32, 32}) / std::exp(0.5) - 1), 0.02);
        VERIFY_WITHIN(std::abs(shiftOf({"diffusion.shift=flux"}, {1, 128, 128}) / std::exp(1.15) - 1), 0.02);
    }

    void eachStepLogsItsExpertsLoss() {
        const Scratch scratch;
        const RunFolder run =
            trained(onVariant("t2v-experts", {"train.steps=8", "train.accumulate=2"}), scratch.path());
        std::map<std::string, int> steps;
        for (const std::string& line : split(trimmed(readText(run.metrics())), '\n')) {
            const nlohmann::json row = parseJson(line);
            QVERIFY(row.contains("loss_high_noise") != row.contains("loss_low_noise"));
            const std::string own = row.contains("loss_high_noise") ? "loss_high_noise" : "loss_low_noise";
            QCOMPARE(row.at(own).get<float>(), row.at("loss").get<float>());
            ++steps[own];
        }
        QCOMPARE(steps.size(), 2U);
    }

    void validationTakesBothExperts() {
        Batch batch = batchFor(4, Seed());
        batch.isTraining = false;
        const Losses losses = LoadedRecipe(onVariant("t2v-experts"))->updates().at(0).losses(batch);
        QVERIFY(!losses.at("loss_high_noise").equal(losses.at("loss_low_noise")));
        VERIFY_WITHIN(
            relativeError(2 * losses.at("loss"), losses.at("loss_high_noise") + losses.at("loss_low_noise")),
            1e-6);
    }

    void oneExpertTrainsAndBothAreSampled() {
        const Scratch scratch;
        const TextList sampler{"preview.steps=4", "preview.shift=12"};
        const Config config =
            onVariant("t2v-experts", joined(sampler, {"model.experts=low_noise", "preview.every=1"}));
        const RunFolder run = trained(config, scratch / "run");
        QVERIFY(readText(run.metrics()).find("high_noise") == std::string::npos);
        QVERIFY(!fs::exists(run.checkpoint(2) / "transformer.safetensors"));
        QCOMPARE(
            namesIn(LoadedRecipe(config, run.checkpoint(2)).exported(scratch / "lora")),
            (std::set<std::string>{"low_noise_comfyui_lora.safetensors", "low_noise_musubi_lora.safetensors",
                                   "low_noise_pytorch_lora_weights.safetensors"}));
        QVERIFY(
            LoadedRecipe(config).preview().equal(LoadedRecipe(onVariant("t2v-experts", sampler)).preview()));

        const Config merging = config.with("export.merge", true);
        QCOMPARE(namesIn(LoadedRecipe(merging, run.checkpoint(2)).exported(scratch / "merged")),
                 std::set<std::string>{"transformer_2"});
        LoadedRecipe restarted(onVariant(
            "t2v-experts", joined(sampler, {"model.transformer=" + (scratch / "merged").string()})));
        VERIFY_WITHIN(relativeError(restarted.preview(), LoadedRecipe(config, run.checkpoint(2)).preview()),
                      1e-3);
    }

    void ti2vIsGivenItsOwnFirstFrameClean() {
        const Config config = onVariant("ti2v", {"train.first_frame=1", "diffusion.timesteps=uniform"});
        const Batch batch = batchFor(48, Seed());
        const Tensor clean =
            (batch.tensors.at("latent_mean") - at::linspace(-0.2, 0.3, 48)) / at::linspace(0.7, 1.5, 48);
        const Tensor noise = randnPerSample(batch.seeds, "noise", clean.sizes().slice(1), at::kCPU);
        const Tensor bySample =
            at::tensor({(Seed(1) / "timestep").uniform(), (Seed(2) / "timestep").uniform()});
        const Tensor byFrame = at::outer(bySample.to(at::kFloat), at::tensor({0.0F, 1.0F, 1.0F}));
        const Tensor answer = (*LoadedTransformer("variants/ti2v/diffusers/transformer").network)(
            at::lerp(clean, noise, byFrame.view({2, 3, 1, 1, 1})), 1000 * byFrame,
            Conditioning::of(batch.tensors.at("text_embedding")));
        VERIFY_WITHIN(relativeError(LoadedRecipe(config)->updates().at(0).losses(batch).at("loss"),
                                    (answer - (noise - clean)).slice(1, 1).square().mean()),
                      1e-5);
    }

    void ti2vTrainsBothTasksAndStills() {
        const LoadedRecipe recipe(onVariant("ti2v"));
        const auto distinctLosses = [&](int64_t frames) {
            std::set<float> losses;
            for (int64_t step = 0; step < 12; ++step) {
                const auto loss =
                    recipe->updates().at(0).losses(batchFor(48, Seed(step), frames)).at("loss").item<float>();
                losses.insert(std::isfinite(loss) ? loss : static_cast<float>(step));
            }
            return losses.size();
        };
        QCOMPARE(distinctLosses(3), 2U);
        QCOMPARE(distinctLosses(1), 1U);
    }

    void eachModelHasItsOwnSampler_data() {
        QTest::addColumn<std::string>("variant");
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<std::string>("expected");
        const auto row = [](const std::string& variant, const TextList& settings,
                            const std::string& expected) {
            QTest::newRow((variant + " " + expected).c_str()) << variant << settings << expected;
        };
        row("i2v", {"preview.width=832", "preview.height=480"}, "unipc 40 3 5 5 16");
        row("i2v", {"preview.width=1280", "preview.height=720"}, "unipc 40 5 5 5 16");
        row("flf2v", {}, "unipc 50 16 5 5 16");
        row("t2v-experts", {}, "unipc 40 12 4 3 16");
        row("t2v-experts", {"preview.guidance=1"}, "unipc 40 12 1 1 16");
        row("i2v-experts", {}, "unipc 40 5 3.5 3.5 16");
        row("ti2v", {}, "unipc 50 5 5 5 24");
    }

    void eachModelHasItsOwnSampler() {
        QFETCH(std::string, variant);
        QFETCH(TextList, settings);
        const TextList own{"preview.steps=auto", "preview.shift=auto", "preview.guidance=auto",
                           "preview.fps=auto"};
        const Config given = onVariant(variant, joined(own, settings));
        Log log;
        const Config c = makeRecipe(given, log)->withModelDefaults(given);
        QTEST(fmt::format("{} {} {} {} {} {}", c.text("preview.sampler"), c.integer("preview.steps"),
                          c.real("preview.shift"), c.real("preview.guidance"),
                          c.real("preview.guidance_low_noise"), c.real("preview.fps")),
              "expected");
    }

    void eachPromptStartsFromItsOwnPicture() {
        const auto previewsFrom = [](const std::string& first, const std::string& second) {
            const std::string pictures = fmt::format(
                "preview.images=[{}, {}]", variantFixture(first).string(), variantFixture(second).string());
            return LoadedRecipe(onVariant("i2v", {"preview.prompts=[a, b]", "preview.width=32",
                                                  "preview.frames=5", pictures}))
                .previews();
        };
        const auto alike = previewsFrom("first.png", "first.png");
        const auto apart = previewsFrom("first.png", "last.png");
        QCOMPARE(alike[0].second.sizes().vec(), (Shape{5, 32, 32, 3}));
        QVERIFY(alike[0].second.equal(apart[0].second));
        QVERIFY(!alike[1].second.equal(apart[1].second));
    }

    void namesTellOfExperts_data() {
        QTest::addColumn<std::string>("name");
        QTest::addColumn<Expert>("alone");
        QTest::addColumn<Expert>("ofTwo");
        const auto row = [](const std::string& name, Expert alone, Expert ofTwo) {
            QTest::newRow(name.c_str()) << name << alone << ofTwo;
        };
        for (const char* name :
             {"high_noise_model", "t2v_high_noise_14B_fp8", "wan22_t2vHighNoise14B", "smoothMixWan22_t2vHigh",
              "Wan2_2-I2V-A14B-HIGH_fp8_e4m3fn", "wan2.2_high_14B"})
            row(name, Expert::HighNoise, Expert::HighNoise);
        row("wan2.2_low_angle", Expert::Unknown, Expert::Unknown);
        row("dog-low", Expert::None, Expert::LowNoise);
        for (const char* name : {"swan_22k", "wan2.2_ti2v_5B_fp16", "wan2.1_high_heels", "flow"})
            row(name, Expert::None, Expert::Unknown);
    }

    void namesTellOfExperts() {
        QFETCH(std::string, name);
        const Scratch scratch;
        scratch.write("only/" + name + ".safetensors", "");
        for (const fs::path& place : {scratch / "only" / (name + ".safetensors"), scratch / "only"}) {
            QTEST(expertAt(place), "alone");
            QTEST(whichExpertAt(place), "ofTwo");
        }
    }

    void anExportWithTheOriginalKeysReplacesItsOwnExperts() {
        for (const std::string experts : {"both", "low_noise"}) {
            const Scratch scratch;
            const TextList settings{"optimizer.lr=0.05", "train.steps=4", "export.merge=true",
                                    "export.layout=original"};
            const Config config = onVariant("t2v-experts", joined(settings, {"model.experts=" + experts}));
            LoadedRecipe recipe(config, trained(config, scratch / "run").checkpoint(4));
            const std::string folder = recipe.exported(scratch / "export");
            VERIFY_WITHIN(
                relativeError(
                    LoadedRecipe(onVariant("t2v-experts", {"model.transformer=" + folder})).preview(),
                    recipe.preview()),
                1e-3);
        }
    }

    void aLoraRecordsWhatAutoStoodFor() {
        const Scratch scratch;
        const RunFolder run = trained(onVariant("t2v-experts", {"preview.shift=auto"}), scratch / "run");
        VERIFY_EXIT(engine({"export", run.root(), "--out", scratch / "lora"}), 0);
        const auto metadata = safetensorsMetadata(scratch / "lora/low_noise_comfyui_lora.safetensors");
        QCOMPARE(metadata.at("reelsmith.preview.shift"), "12");
        QCOMPARE(metadata.at("reelsmith.model.boundary"), "0.875");
        QCOMPARE(metadata.at("architecture"), "Wan 2.2 T2V-A14B");
    }

    void aBucketOfOneFrameIsLeftOutOfImageToVideo() {
        const Scratch scratch;
        const std::string clips = demoClips("demo://gliding-rings");
        scratch.write("sources.csv", fmt::format("path,lengths\n{0},1\n{0},9\n", clips));
        const RunFolder run =
            trained(onVariant("i2v", {"data.path=" + (scratch / "sources.csv").string()}), scratch / "run");
        VERIFY_CONTAINS(readText(run.log()), "its length bucket has one frame");
    }

    void wrongPairingsAreRefusedByName_data() {
        QTest::addColumn<std::string>("variant");
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<std::string>("message");
        const auto row = [](const char* name, const std::string& variant, const TextList& settings,
                            const std::string& message) {
            QTest::newRow(name) << variant << settings << message;
        };
        const auto given = variantSetting;
        const auto parts = [&](const fs::path& variant, const TextList& more) {
            return joined({given("model.vae", variant / "diffusers/vae"),
                           given("model.text_encoder", variant / "diffusers/text_encoder"),
                           given("model.tokenizer", variant / "diffusers/tokenizer")},
                          more);
        };
        const std::string high = "t2v-experts/comfyui/wan2.2_t2v_high_noise_14B.safetensors";
        const std::string low = "t2v-experts/comfyui/wan2.2_t2v_low_noise_14B.safetensors";
        const std::string picture = variantFixture("first.png");
        row("the 2.2 autoencoder", "t2v-experts", {given("model.vae", "ti2v/diffusers/vae")},
            "which only TI2V-5B uses, and Wan 2.2 T2V-A14B needs Wan 2.1's");
        row("the 2.1 autoencoder", "ti2v", {given("model.vae", "i2v/diffusers/vae")},
            "TI2V-5B needs Wan 2.2's");
        row("one expert", "t2v-experts", parts("i2v", {given("model.path", high)}),
            "model.low_noise: is needed");
        row("experts swapped", "t2v-experts",
            parts("i2v", {given("model.path", low), given("model.low_noise", high)}),
            "is the low-noise expert");
        row("one expert twice", "t2v-experts",
            parts("i2v", {given("model.path", high), given("model.low_noise", high)}),
            "is the high-noise expert");
        row("another task's expert", "i2v-experts", {given("model.low_noise", low)}, "Wan 2.2 I2V-A14B");
        row("an expert for 2.1", "i2v", {given("model.transformer", high)}, "is an expert of Wan 2.2 A14B");
        row("an expert for the 5B", "ti2v", {given("model.low_noise", low)},
            "is for a model with two experts");
        row("no experts to choose", "i2v", {"model.experts=high_noise"}, "model.path is Wan 2.1 I2V");
        row("no CLIP", "i2v", parts("i2v", {given("model.path", "i2v/comfyui/wan_i2v.safetensors")}),
            "model.image_encoder: is needed");
        row("CLIP for 2.2", "i2v-experts", {given("model.image_encoder", "i2v/diffusers/image_encoder")},
            "takes CLIP's tokens");
        row("a range beside the expert", "t2v-experts", {"diffusion.max_sigma=0.8"},
            "leaves the high_noise expert none");
        row("an empty range", "ti2v", {"diffusion.min_sigma=1"}, "must be below");
        row("one frame", "i2v", {"data.frames=1"}, "image-to-video needs clips");
        row("stills alone", "i2v", {"data.path=" + picture, "data.short_clips=hold"},
            "it is a still, and an image-to-video");
        row("a picture for text-to-video", "t2v-experts", {"preview.images=[" + picture + "]"},
            "takes only text");
        row("no last picture", "flf2v", {"preview.images=[" + picture + "]"}, "needs one for each");
        row("a last picture too many", "i2v", {"preview.last_images=[" + picture + "]"}, "first-last-frame");
        row("more pictures than prompts", "i2v", {fmt::format("preview.images=[{0}, {0}]", picture)},
            "has 2 pictures for 1 prompts");
        row("no picture", "i2v", {"preview.images=[" + variantFixture("i2v/pass.safetensors").string() + "]"},
            "preview.images: cannot read");
    }

    void wrongPairingsAreRefusedByName() {
        QFETCH(std::string, variant);
        QFETCH(TextList, settings);
        QFETCH(std::string, message);
        VERIFY_CONTAINS(refusalOf(onVariant(variant, settings)), message);
    }
};

REGISTER_TEST(TestWanTraining)

}  // namespace tst_wan_training_oracle

#include "tst_wan_training_oracle.moc"
