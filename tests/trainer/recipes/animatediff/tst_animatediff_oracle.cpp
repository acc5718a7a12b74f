// The whole recipe against diffusers, which is given its export: a training step and a preview.

#include <ATen/core/grad_mode.h>

#include "tests/support/motion.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/engine/step/train_state.h"
#include "trainer/engine/trainable.h"
#include "trainer/recipes/common/stable_diffusion/pipeline.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora_files.h"

namespace tst_animatediff_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Case {
    std::string name;
    TextList settings;
    std::string adapter;  ///< the fixture that diffusers takes, if the export has no motion modules
    bool pooled = false;
};

std::vector<Case> cases() {
    const auto startFrom = [](const char* name) { return motionFile("motion_module", name); };
    return {{"v1", {startFrom("v1.ckpt")}, "", true},
            {"v2 and image layers", {startFrom("v2.ckpt"), motionFile("path", "sd2"), "model.train=all"}},
            {"motion LoRA",
             {startFrom("v3.ckpt"), "model.lora_rank=3", "model.lora_alpha=6"},
             fixture("motion/v3")},
            {"images", {"model.train=image", "data.frames=1"}},
            {"domain adapter", {"model.train=image", "data.frames=1", "model.lora_rank=3"}}};
}

/// What the recipe computes, with the files from which Python is to compute the same.
class Trial {
public:
    Trial(const Case& testCase, const fs::path& folder)
        : config_(motionConfig(withPrompt(testCase.settings))), recipe_(makeRecipe(config_, log_)) {
        loadNetworks(*recipe_, Seed(), at::kCPU);
        for (const Network& network : recipe_->networks()) network.parameters->residency().ensureLoaded();
        for (const auto& [name, tensor] : unet().tensors()) {
            if (name.ends_with(loraB)) tensor.normal_(0, 0.1, makeGenerator(Seed() / name));
            tensor.requires_grad_(unet().isTrainable(name));
        }
        fs::create_directories(folder / "export");
        recipe_->exportTo(folder / "export", at::kFloat);

        NamedTensors request = step();
        const Shape shape = request.at("noise").sizes().slice(1).vec();
        request["start"] = randnPerSample({Seed(0) / 0}, "start", shape, at::kCPU)[0];
        writeSafetensors(folder / "request.safetensors", request);
        writeAtomically(folder / "request.json", dumpJson({{"base", config_.text("model.path")},
                                                           {"adapter", testCase.adapter},
                                                           {"pooled", testCase.pooled},
                                                           {"captions", captions_}}));
        const at::NoGradGuard noGrad;
        recipe_->preview(
            {.device = at::kCPU,
             .sink = [&](const std::string& /*caption*/, const Frames& frames) { video = frames.rgb; },
             .throwIfInterrupted = [] {},
             .embed = [&](const std::string& prompt) { return embed(prompt); }});
    }

    ParameterSet& unet() { return *recipe_->networks().at(0).parameters; }

    Tensor loss;
    std::vector<uint8_t> video;

private:
    TextList withPrompt(TextList settings) const {
        settings.push_back("preview.prompts=" + captions_.front());
        return settings;
    }

    Tensor embed(const std::string& prompt) const {
        const Encoders encoders = recipe_->encoders();
        return encoders.at("text_embedding")
            .encode(at::tensor(encoders.tokenizeCaption(prompt)))
            .at("text_embedding");
    }

    /// Returns its inputs, noise and timesteps.
    NamedTensors step() {
        const Tensor pixels =
            at::rand({2, config_.integer("data.frames"), 32, 32, 3}, makeGenerator(Seed())) * 2 - 1;
        Batch batch{.tensors = recipe_->encoders().at("latent_mean").encode(pixels),
                    .seeds = {Seed(1), Seed(2)}};
        batch.tensors["text_embedding"] = at::stack({embed(captions_[0]), embed(captions_[1])});
        loss = recipe_->updates().at(0).losses(batch).at("loss");
        loss.backward();

        const NoiseSchedule schedule(PipelineFolder(config_.text("model.path")).schedulerConfig());
        const TrainingNoise noise = TrainingNoiseSampler(config_, schedule)(
            batch, batch.tensors.at("latent_mean").sizes().slice(1), at::kCPU);
        return {{"pixels", pixels},
                {"posterior_noise", noise.posteriorNoise},
                {"noise", noise.noise},
                {"timesteps", at::tensor(noise.timesteps)}};
    }

    TextList captions_{"a red panda", ""};
    Log log_;
    Config config_;
    std::unique_ptr<Recipe> recipe_;
};

std::map<std::string, Shape> shapesIn(const fs::path& file) {
    std::map<std::string, Shape> shapes;
    const TensorFile opened(file);
    for (const auto& [name, entry] : opened.entries()) shapes[name] = entry.shape;
    return shapes;
}

}  // namespace

class TestAnimateDiffOracle : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::map<std::string, Trial> trials_;

private Q_SLOTS:
    void initTestCase() {
        TextList arguments{"-B", inSource("tests/oracle/run_motion_export.py")};
        for (const Case& testCase : cases())
            trials_.try_emplace(testCase.name, testCase, arguments.emplace_back(scratch_ / testCase.name));
        const Outcome python = runProgram(REELSMITH_PYTHON, arguments);
        QVERIFY2(python.status == 0,
                 python.err.substr(python.err.size() - std::min<size_t>(python.err.size(), 900)).c_str());
    }

    void matchesDiffusers_data() {
        QTest::addColumn<std::string>("name");
        for (const Case& testCase : cases()) QTest::newRow(testCase.name.c_str()) << testCase.name;
    }

    void matchesDiffusers() {
        QFETCH(std::string, name);
        Trial& trial = trials_.at(name);
        NamedTensors expected = TensorFile(scratch_ / name / "result.safetensors").readAll();
        for (auto& [key, gradient] : expected) {
            if (key.ends_with(loraB))
                gradient *= trial.unet().lora.scale;  // which the export has multiplied in
        }
        VERIFY_WITHIN(relativeError(trial.loss, expected.at("loss")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(trial.unet(), expected), oracleTolerance);

        const Tensor levels = at::tensor(trial.video).to(at::kFloat);
        QVERIFY(levels.std().item<double>() > 10);
        VERIFY_WITHIN((levels - at::tensor(toFrames(expected.at("video")).rgb)).abs().max().item<double>(),
                      1);
    }

    void trainsOnlyTheChosenPart() {
        const auto trainedWith = [](const TextList& settings) {
            Log log;
            const Config config = motionConfig(settings);
            std::set<std::string> names;
            const auto trained = selectTrainableParameters(*makeRecipe(config, log), config);
            for (const auto& entry : trained.at("unet")) names.insert(entry.first);
            return names;
        };
        std::set<std::string> learnt;
        for (const auto& entry : shapesIn(fixture("motion/v3.ckpt"))) {
            if (!entry.first.ends_with(".pe")) learnt.insert(entry.first);
        }
        QVERIFY(trainedWith({}) == learnt);
        QCOMPARE(
            trainedWith({"model.train=all"}).size(),
            learnt.size() + shapesIn(fixture("motion/sd1/unet/diffusion_pytorch_model.safetensors")).size());
        const auto adapters = trainedWith({motionFile("motion_module", "v3.ckpt"), "model.lora_rank=2"});
        QVERIFY(std::ranges::all_of(adapters, isLoraKey));
        QCOMPARE(adapters.size(), shapesIn(fixture("motion/motion-lora.ckpt")).size());
    }

    void refusesEncodedClipsLongerThanTheTable() {
        const Scratch clips;
        writeSafetensors(clips / "long.safetensors", {{"latent_mean", at::zeros({33, 8, 8, 4})}},
                         {{"reelsmith_format", "1"}});
        clips.write("long.txt", "a caption");
        Log log;
        const Config config = motionConfig({"data.path=" + clips.path().string()});
        VERIFY_CONTAINS(complaint([&] { makeRecipe(config, log)->openData(config, log); }),
                        "long.safetensors has 33 frames, and the model takes at most 32");
    }

    void exportsTheOriginalLayoutToo() {
        const NamedTensors original = TensorFile(fixture("motion/v1.ckpt")).readAll();
        const fs::path modules = scratch_ / "v1/export/motion_module.safetensors";
        QVERIFY(shapesIn(modules) == shapesIn(fixture("motion/v1.ckpt")));
        for (const auto& [name, tensor] : TensorFile(modules).readAll())
            QVERIFY2(tensor.equal(original.at(name)), name.c_str());

        QVERIFY(shapesIn(scratch_ / "motion LoRA/export/motion_lora.safetensors") ==
                shapesIn(fixture("motion/motion-lora.ckpt")));
        QVERIFY(shapesIn(scratch_ / "domain adapter/export/domain_adapter.safetensors") ==
                shapesIn(fixture("motion/domain-adapter.ckpt")));
    }

    void anExportedLoraMergesToWhatWasTrained() {
        for (const char* layout : {"motion_lora.safetensors", "motion_lora"}) {
            const Scratch scratch;
            const std::string lora = scratch_ / "motion LoRA/export" / layout;
            const Trial merged(
                {.settings = {motionFile("motion_module", "v3.ckpt"), motionFile("motion_lora", lora)}},
                scratch.path());
            VERIFY_WITHIN(relativeError(merged.loss, trials_.at("motion LoRA").loss), 1e-5);
        }
    }
};

REGISTER_TEST(TestAnimateDiffOracle)

}  // namespace tst_animatediff_oracle

#include "tst_animatediff_oracle.moc"
