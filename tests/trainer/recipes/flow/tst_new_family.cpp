#include "tests/support/video_runs.h"
#include "toy_family.h"
#include "trainer/recipes/flow/recipe.h"

namespace tst_new_family {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestNewFamily : public QObject {
    Q_OBJECT

    Scratch scratch_;
    toy::Family family_;
    FamilyRegistry registry_{{&sana::family(), &wan::family(), &family_}};
    Job::RecipeFactory make_ = std::bind_front(flow::createFor, std::cref(registry_));

    Config config(const TextList& overrides = {}) const {
        const TextList small{"devices=cpu",
                             "model.path=" + (scratch_ / "toy").string(),
                             "model.lora_rank=0",
                             "model.text_tokens=published",
                             "cache.path=" + (scratch_ / "cache").string(),
                             "data.width=26",
                             "data.height=12",
                             "data.frames=6",
                             "diffusion.timesteps=uniform",
                             "train.steps=12",
                             "train.batch_size=2",
                             "optimizer.warmup_steps=0",
                             "preview.every=0",
                             "preview.prompts=[a red ring]",
                             "checkpoint.every=0"};
        return loadConfig(recipeCatalog(), inSource("configs/demo/wan.yaml"), joined(small, overrides));
    }

    static Batch batchOf(Seed globalBatchSeed, const std::vector<Seed>& seeds) {
        const auto random = [&](const char* name, const Shape& shape) {
            return std::pair<const std::string, Tensor>(name, randnPerSample(seeds, name, shape, at::kCPU));
        };
        return {.tensors = {random("latent_mean", {3, 3, 6, 3}), random("text_embedding", {40, 5}),
                            random("colour", {3}), random("first_latent", {1, 3, 6, 3})},
                .seeds = seeds,
                .globalBatchSeed = globalBatchSeed};
    }

    static toy::Call passOf(const LoadedRecipe& recipe, const Batch& batch) {
        recipe->updates().at(0).losses(batch);
        return toy::calls.back();
    }

private Q_SLOTS:
    void initTestCase() { toy::writePipeline(scratch_ / "toy", toy::Model(family_)); }
    void init() { toy::calls.clear(); }

    void trainsBothDenoisersOnItsOwnSizes() {
        const RunFolder run = trained(config(), scratch_ / "whole", make_);
        const std::string log = readText(run.log());
        VERIFY_CONTAINS(log, "training on 5 frames, not 6: this model needs 2n+1");
        VERIFY_CONTAINS(log, "training at 24×12, not 26×12: this model needs multiples of 12");
        for (const std::string name : {"transformer", "transformer_2"}) {
            const auto key = "layers.0.image_proj.weight";
            const Tensor before = openWeights(scratch_ / "toy" / name).read(key);
            const Tensor after = TensorFile(run.checkpoint(12) / (name + ".safetensors")).read(key);
            QVERIFY2(!after.equal(before), name.c_str());
            VERIFY_WITHIN(relativeError(after, before), 0.2);
        }
        const toy::Call& call = toy::calls.front();
        QCOMPARE(call.latents.sizes().vec(), (Shape{2, 3, 3, 6, 3}));
        QCOMPARE(call.conditioning.text.sizes().vec(), (Shape{1, 2, 40, 5}));
        QCOMPARE(call.conditioning.image.at("colour").sizes().vec(), (Shape{2, 3}));
    }

    void theGlobalBatchSharesOneDenoiserAndItsNoiseLevels() {
        const LoadedRecipe recipe(config(), {}, make_);
        const ParameterSet* highNoise = recipe->networks().front().parameters;
        constexpr int batches = 400;
        int high = 0;
        for (int64_t i = 0; i < batches; ++i) {
            const toy::Call first = passOf(recipe, batchOf(Seed(i), {Seed(i) / 0, Seed(i) / 1}));
            const toy::Call second = passOf(recipe, batchOf(Seed(i), {Seed(i) / 2}));
            QCOMPARE(first.denoiser, second.denoiser);
            const Tensor sigmas = at::cat({first.timesteps, second.timesteps}).slice(1, 1) / 1000;
            const bool isHigh = first.denoiser == highNoise;
            QVERIFY((isHigh ? sigmas >= toy::boundary : sigmas < toy::boundary).all().item<bool>());
            high += isHigh ? 1 : 0;
        }
        VERIFY_WITHIN(std::abs(static_cast<double>(high) / batches - 0.5), 0.08);
    }

    void theValidationLossDoesNotDependOnTheBatchSize() {
        const LoadedRecipe recipe(config(), {}, make_);
        const auto lossOf = [&](const std::vector<Seed>& seeds) {
            Batch batch = batchOf(Seed(), seeds);
            batch.isTraining = false;
            return recipe->updates().at(0).losses(batch).at("loss");
        };
        std::vector<Seed> seeds;
        std::vector<Tensor> alone;
        alone.reserve(8);
        for (int64_t i = 0; i < 8; ++i) alone.push_back(lossOf({seeds.emplace_back(i)}));
        QVERIFY(toy::calls.at(0).denoiser != toy::calls.at(1).denoiser);
        VERIFY_WITHIN(relativeError(lossOf(seeds), at::stack(alone).mean()), 1e-6);
    }

    void aCleanFrameHasTimestepZeroAndNoLoss() {
        const LoadedRecipe recipe(config(), {}, make_);
        const Batch batch = batchOf(Seed(), {Seed(1), Seed(2)});
        const Tensor loss = recipe->updates().at(0).losses(batch).at("loss");
        const toy::Call& call = toy::calls.back();
        QVERIFY(call.latents.slice(1, 0, 1).equal(batch.tensors.at("first_latent")));
        QVERIFY(call.timesteps.select(1, 0).equal(at::zeros({2})));

        const Tensor latents = batch.tensors.at("latent_mean") / 2;
        const Tensor noise = randnPerSample(batch.seeds, "noise", latents.sizes().slice(1), at::kCPU);
        const Tensor sigmas = call.timesteps.view({2, 3, 1, 1, 1}) / 1000;
        VERIFY_WITHIN(
            relativeError(call.latents.slice(1, 1), ((1 - sigmas) * latents + sigmas * noise).slice(1, 1)),
            1e-5);
        VERIFY_WITHIN(relativeError(loss, (call.output - (noise - latents)).slice(1, 1).square().mean()),
                      1e-5);
    }

    void previewsPassFromOneDenoiserToTheOther() {
        trained(config({"train.steps=1", "preview.every=1", "preview.guidance=1"}), scratch_ / "previewed",
                make_);
        const auto sampled = std::span(toy::calls).last(3);
        std::vector<double> timesteps;
        for (const toy::Call& call : sampled) {
            timesteps.push_back(call.timesteps[0][1].item<double>());
            QVERIFY(call.latents.slice(1, 0, 1).equal(call.conditioning.image.at("first_latent")));
        }
        QCOMPARE(timesteps, (std::vector{1000.0, 750.0, 250.0}));
        QVERIFY(sampled[0].denoiser == sampled[1].denoiser && sampled[1].denoiser != sampled[2].denoiser);
    }

    void eachDenoiserIsExported() {
        const fs::path diffusers = LoadedRecipe(config(), {}, make_).exported(scratch_ / "diffusers");
        const fs::path original =
            LoadedRecipe(config({"export.layout=original"}), {}, make_).exported(scratch_ / "original");
        const fs::path lora =
            LoadedRecipe(config({"model.lora_rank=2"}), {}, make_).exported(scratch_ / "lora");
        for (const std::string name : {"transformer", "transformer_2"}) {
            const Tensor own = openWeights(scratch_ / "toy" / name).read("proj_out.weight");
            QVERIFY(registry_.openTransformer(diffusers / name).read("proj_out.weight").equal(own));
            QCOMPARE(&registry_.readModel(original / (name + ".toy.safetensors"))->family(), &family_);
            const TensorFile adapters(lora / ((name == "transformer" ? "high" : "low") +
                                              std::string("_noise_pytorch_lora_weights.safetensors")));
            QCOMPARE(adapters.entries().size(), 2U);
            QVERIFY(adapters.entries().contains("transformer.layers.0.text_proj.lora_A.weight"));
        }
    }

    void anUnknownFamilyIsTakenForNoOther() {
        fs::copy(scratch_ / "toy/transformer", scratch_ / "alone");
        const FamilyRegistry others({&sana::family(), &wan::family()});
        VERIFY_CONTAINS(complaint([&] { others.readConfig(scratch_ / "alone"); }),
                        "is ToyTransformer, which is neither a SANA-Video nor a Wan transformer");
        const fs::path bare = scratch_ / "bare.safetensors";
        fs::copy_file(scratch_ / "toy/transformer/diffusion_pytorch_model.safetensors", bare);
        VERIFY_CONTAINS(refusalOf(config({"model.path=" + bare.string()})), "holds neither");
        QVERIFY(families().familyOfKeys({"layers.0.text_proj.lora_A.weight"}) == nullptr);
    }

    void keysThatTwoFamiliesClaimAreTakenForNeither() {
        const toy::Family twin;
        const FamilyRegistry both({&family_, &twin});
        VERIFY_CONTAINS(complaint([&] { both.openTransformer(scratch_ / "toy/transformer"); }), "could hold");
        const std::vector<std::string> keys{"layers.0.text_proj.lora_A.weight"};
        QVERIFY(both.familyOfKeys(keys) == nullptr);
        QVERIFY(registry_.familyOfKeys(keys) == &family_);
    }
};

REGISTER_TEST(TestNewFamily)

}  // namespace tst_new_family

#include "tst_new_family.moc"
