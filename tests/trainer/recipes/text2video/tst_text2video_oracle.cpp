#include "tests/support/oracle.h"
#include "trainer/engine/step/train_step.h"
#include "trainer/models/io/model_files.h"
#include "trainer/recipes/text2video/pipeline.h"

namespace tst_text2video_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;
using text2video::Pipeline;

namespace {

TextList prompts() {
    return JsonFile(fixture("prompts.json")).get<TextList>("prompts");
}

text2video::ModelFolder open(const fs::path& folder) {
    Log log;
    return {folder, log};
}

void load(Pipeline& model, const fs::path& folder) {
    model.unetParameters().loader().bind(openWeights(folder / "unet"));
    model.vaeParameters().loader().bind(AutoencoderKL::openWeights(folder / "vae"));
    model.textEncoderParameters().loader().bind(ClipTextModel::openWeights(folder / "text_encoder"));
    for (ParameterSet* part :
         {&model.unetParameters(), &model.vaeParameters(), &model.textEncoderParameters()}) {
        part->residency().load(at::kCPU, Seed());
    }
}

/// The product's model under the product's TrainStep, with PyTorch's noise and timesteps in place of its own.
class ReplayedNoise : public Recipe {
public:
    explicit ReplayedNoise(Pipeline& model) : model_(&model) {}

    std::vector<Network> networks() override { return {{"unet", &model_->unetParameters(), true}}; }
    std::unique_ptr<SampleSource> openData(const Config& /*config*/, Log& /*log*/) const override {
        return nullptr;
    }
    void preview(const PreviewContext& /*context*/) const override {}
    void exportTo(const fs::path& /*folder*/, at::ScalarType /*type*/) const override {}

    std::vector<Update> updates() const override {
        const auto losses = [this](const Batch& batch) -> Losses {
            const Tensor& timesteps = batch.tensors.at("timesteps");
            const NamedTensors latents =
                model_->encoders({}).at("latent_mean").encode(batch.tensors.at("pixels"));
            return {{"loss", model_->loss(model_->unet(), latents.at("latent_mean"), latents.at("latent_std"),
                                          model_->encodePrompt(batch.captions, at::kCPU),
                                          {.posteriorNoise = batch.tensors.at("posterior_noise"),
                                           .noise = batch.tensors.at("noise"),
                                           .timesteps = {timesteps[0].item<int64_t>(),
                                                         timesteps[1].item<int64_t>()}})}};
        };
        return {{"denoiser", {"unet"}, losses}};
    }

private:
    Pipeline* model_;
};

}  // namespace

class TestTextToVideoOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void samplesAsDiffusersDoes_data() {
        QTest::addColumn<QString>("name");
        for (const char* name :
             {"modelscope", "uneven-steps-with-eta", "velocity-trailing", "zero-snr", "cosine-clipped"}) {
            QTest::newRow(name) << name;
        }
    }

    void samplesAsDiffusersDoes() {
        QFETCH(QString, name);
        const fs::path sampler = fixture("samplers") / name.toStdString();
        const Scratch folder;
        for (const char* part : {"unet", "vae", "text_encoder", "tokenizer"}) {
            fs::create_symlink(fixture("tiny") / part, folder / part);
        }
        fs::create_symlink(sampler, folder / "scheduler");
        Pipeline model(open(folder.path()));
        load(model, folder.path());

        const NamedTensors expected = TensorFile(sampler / "trajectory.safetensors").readAll();
        const Tensor& path = expected.at("path");
        const int64_t steps = path.size(0) - 1;
        QVERIFY(at::tensor(model.scheduler().timesteps(steps)).equal(expected.at("timesteps")));
        const auto varianceNoise = [&](int64_t timestep) {
            return expected.at("fresh")[(expected.at("timesteps") == timestep).nonzero().item()];
        };
        const Tensor latents = model.denoise(
            model.unet(), path[0], model.encodePrompt(prompts(), at::kCPU),
            model.encodePrompt({"blurry", "blurry"}, at::kCPU),
            {.numInferenceSteps = steps, .guidanceScale = 9, .eta = expected.at("eta").item<double>()},
            varianceNoise);
        VERIFY_WITHIN(relativeError(latents, path[-1]), oracleTolerance);
        VERIFY_WITHIN(relativeError(model.decode(latents), expected.at("video")), oracleTolerance);
    }

    void twentyUpdatesTrackPyTorch() {
        Pipeline model(open(fixture("tiny")));
        load(model, fixture("tiny"));
        ReplayedNoise recipe(model);
        const Config config = quickDemo({"train.steps=20", "optimizer.lr=1e-3", "optimizer.warmup_steps=5",
                                         "optimizer.schedule=constant", "optimizer.weight_decay=0.5",
                                         "optimizer.beta2=0.999", "optimizer.clip_norm=1"});
        Log log;
        DistributedContext alone(log);
        ParallelStrategy strategy(alone, {});
        TrainState state(recipe, config, Plan(config, {1}), strategy);
        TrainStep trainStep(Compute::choose(config), TrainStep::Options::from(config, at::kCPU));

        const NamedTensors expected = fixtureTensors("training");
        std::vector<double> losses;
        std::vector<double> norms;
        for (int64_t step = 0; step < 20; ++step) {
            Batch batch{.captions = prompts()};
            for (const char* name : {"pixels", "posterior_noise", "noise", "timesteps"})
                batch.tensors[name] = expected.at(name)[step];
            const MetricsRow row =
                trainStep(state, {.batchAt = [&](int64_t) -> const Batch& { return batch; }}).value().metrics;
            losses.push_back(row["loss"]);
            norms.push_back(row["grad_norm"]);
        }
        QVERIFY2(norms.front() > 1, "clipping must be at work for this test to cover it");
        VERIFY_WITHIN((at::tensor(losses) - expected.at("losses")).abs().max().item<double>(), 1e-3);
        VERIFY_WITHIN(relativeError(at::tensor(norms), expected.at("norms")), 1e-3);
        VERIFY_WITHIN(
            relativeError(model.unetParameters().tensors().at("conv_out.weight"), expected.at("final")),
            oracleTolerance);
    }

    void readsTheLayoutOfOlderReleases() {
        Pipeline current(open(fixture("tiny")));
        Pipeline older(open(fixture("older")));
        load(current, fixture("tiny"));
        load(older, fixture("older"));
        using Part = ParameterSet& (Pipeline::*)();
        for (const Part part : std::array<Part, 3>{&Pipeline::unetParameters, &Pipeline::vaeParameters,
                                                   &Pipeline::textEncoderParameters}) {
            const NamedTensors exact = (current.*part)().tensors();
            for (const auto& [name, tensor] : (older.*part)().tensors()) {
                QVERIFY2(tensor.equal(exact.at(name).to(at::kHalf).to(at::kFloat)), name.c_str());
            }
        }
    }
};

REGISTER_TEST(TestTextToVideoOracle)

}  // namespace tst_text2video_oracle

#include "tst_text2video_oracle.moc"
