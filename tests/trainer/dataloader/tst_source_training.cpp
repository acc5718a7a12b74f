// What sources' masks, weights, resolutions and regularisation do in a run.

#include <torch/csrc/autograd/utils/lambda_post_hook.h>

#include <regex>
#include <set>

#include "tests/support/estimates.h"
#include "tests/support/mask_files.h"
#include "tests/support/video_runs.h"
#include "trainer/dataloader/loss_weighting.h"
#include "trainer/engine/validation.h"
#include "trainer/recipes/flow/loss.h"
#include "trainer/run/settings/saved_config.h"

namespace tst_source_training {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

TextList smallWan() {
    return {"devices=cpu",     "data.frames=5",      "train.steps=3",           "train.batch_size=2",
            "preview.every=0", "checkpoint.every=0", "optimizer.warmup_steps=0"};
}

Config wanOn(const fs::path& data, const TextList& settings = {}) {
    return loadConfig(recipeCatalog(), inSource("configs/demo/wan.yaml"),
                      joined(joined(smallWan(), {"data.path=" + data.string()}), settings));
}

/// Clips that differ, in the folder `name`.
fs::path writeClipsIn(const Scratch& scratch, const std::string& name, int count, const char* caption,
                      int frames = 6) {
    for (int i = 0; i < count; ++i) {
        writeClip(scratch / fmt::format("{}/{}.mp4", name, i), frames + i);
        scratch.write(fmt::format("{}/{}.txt", name, i), caption);
    }
    return scratch / name;
}

RunFolder trainWatching(const Config& config, const fs::path& folder,
                        const std::function<void(const Batch&, const Tensor& loss)>& watch) {
    return trained(config, folder, [&](const Config& own, Log& log) -> std::unique_ptr<Recipe> {
        return std::make_unique<FilteredRecipe>(makeRecipe(own, log),
                                                [&](const Batch& batch, const Tensor& loss) {
                                                    watch(batch, loss);
                                                    return loss;
                                                });
    });
}

/// Has the backward pass give `take` the gradient of the prediction that `loss` was computed from.
void watchPredictionGradient(const Tensor& loss, const std::function<void(const Tensor&)>& take) {
    using namespace torch::autograd;
    Node* node = loss.grad_fn().get();
    while (node->name() != "MseLossBackward0") node = node->next_edge(0).function.get();
    node->add_post_hook(
        std::make_unique<utils::LambdaPostHook>([=](const variable_list& gradients, const auto&) {
            take(gradients.at(0));
            return gradients;
        }));
}

}  // namespace

class TestSourceTraining : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aMaskIsAveragedOverEachLatentCell() {
        const Tensor mask = at::zeros({9, 8, 16}, at::kByte);
        mask[0].slice(1, 0, 8).fill_(255);   // all of the first latent frame's left cell
        mask[4].slice(1, 8, 12).fill_(255);  // half of a cell, in one of four frames
        mask.slice(0, 5).fill_(51);
        const Tensor expected = at::tensor({1.F, 0.F, 0.F, 0.125F, 0.2F, 0.2F}).view({3, 1, 2});
        QVERIFY(toLatentMask(mask, {3, 1, 2}).allclose(expected, 1e-6, 0));
        QVERIFY(toLatentMask(mask.slice(0, 0, 1), {3, 1, 2}).equal(expected[0].expand({3, 1, 2})));
    }

    void theLossIsScaledByMasksAndWeights() {
        const Tensor target = at::arange(1, 25, at::kFloat).view({2, 3, 1, 2, 2});
        const auto gradientOf = [&](const Batch& batch, int64_t cleanFrames) {
            const Tensor prediction = at::zeros_like(target).requires_grad_(true);
            flow::velocityLoss(prediction, target, batch, cleanFrames).backward();
            return prediction.grad();
        };
        const Tensor mask = at::tensor({1.F, 0.F, 0.5F}).repeat({4}).view({2, 3, 1, 2});
        const Tensor weights = at::tensor({3.F, 0.25F}).view({2, 1});
        Batch batch{.tensors = {{lossMaskKey, mask}, {lossWeightKey, weights}}};
        const Tensor masked = -2 * target * mask.unsqueeze(-1);
        // With no absolute tolerance, a zero must be exact.
        QVERIFY(gradientOf(batch, 0).allclose(masked * weights.view({2, 1, 1, 1, 1}) / 24, 1e-6, 0));
        batch.isTraining = false;
        masked.select(1, 0).zero_();
        QVERIFY(gradientOf(batch, 1).allclose(masked / 16, 1e-6, 0));
        QCOMPARE(graphSize(flow::velocityLoss(at::zeros_like(target).requires_grad_(true), target, {}, 0)),
                 1U);
    }

    void aMaskedRegionGetsExactlyNoGradientInARun() {
        const Scratch scratch;
        const fs::path clips = writeClipsIn(scratch, "clips", 2, "a ring");
        writeHalfMask(scratch / "masks/0.png", {48, 48});
        std::map<std::string, std::vector<Tensor>> gradients;
        for (const std::string mode : {"ahead", "as_needed", "off"}) {
            const Config config = wanOn(clips, {"data.masks=" + (scratch / "masks").string(),
                                                "data.flip=true", "train.steps=6", "cache.mode=" + mode});
            std::vector<std::pair<int64_t, Seed>> samples;
            trainWatching(config, scratch / mode, [&](const Batch& batch, const Tensor& loss) {
                for (size_t i = 0; i < batch.seeds.size(); ++i)
                    samples.emplace_back(batch.indices[i], batch.seeds[i]);
                watchPredictionGradient(loss, [&](const Tensor& gradient) {
                    std::ranges::copy(gradient.clone().unbind(), std::back_inserter(gradients[mode]));
                });
            });
            QCOMPARE(gradients[mode].size(), 12U);
            Log log;
            const ClipDataset dataset(config, log);
            std::set<bool> flips;
            for (size_t i = 0; i < samples.size(); ++i) {
                const auto [index, seed] = samples[i];
                const bool isMirrored = dataset.variant(index, seed).framing.mirrored;
                const std::vector<Tensor> halves = gradients[mode][i].chunk(2, 2);  // of [f,h,w,C]
                const Tensor& black = halves[isMirrored ? 1 : 0];
                QCOMPARE(black.count_nonzero().item<int64_t>(), index == 0 ? 0 : black.numel());
                QVERIFY(halves[isMirrored ? 0 : 1].ne(0).all().item<bool>());
                if (index == 0) flips.insert(isMirrored);
            }
            QCOMPARE(flips.size(), 2U);
        }
        QVERIFY(at::stack(gradients["ahead"]).equal(at::stack(gradients["off"])));
    }

    void blackMasksTrainNothingAndWeightsScaleTheLoss() {
        const Scratch scratch;
        writeClipsIn(scratch, "clips", 1, "a ring");
        writeMask(scratch / "black/0.png", {16, 16}, [](int, int) { return 0; });
        const auto run = [&](const char* name, const std::string& cells) {
            const fs::path list = scratch.write("list.csv", "path,masks,weight\nclips," + cells);
            return trained(wanOn(list, {"train.steps=1"}), scratch / fmt::format("run-{}", name));
        };
        QCOMPARE(column(run("black", "black"), "grad_norm"), std::vector{0.0});
        const RunFolder plain = run("plain", "");
        const RunFolder weighted = run("weighted", ",0.25");
        for (const char* metric : {"loss", "grad_norm"})
            QVERIFY(std::abs(column(weighted, metric).at(0) / column(plain, metric).at(0) - 0.25) < 1e-4);
    }

    void aRegularisationSourceOnlyTrains() {
        const Scratch scratch;
        const Config config = wanOn(
            writeClipsIn(scratch, "own", 3, "a ring"),
            {"data.regularisation=" + writeClipsIn(scratch, "other", 6, "a [trigger] square", 12).string(),
             "data.regularisation_weight=0.5", "data.trigger_word=zxq", "train.steps=4"});
        std::set<std::pair<std::string, float>> seen;
        trainWatching(config, scratch / "run", [&](const Batch& batch, const Tensor&) {
            const auto weights = batch.tensors.find(lossWeightKey);
            for (int64_t i = 0; i < std::ssize(batch.captions); ++i)
                seen.emplace(batch.captions[i],
                             weights == batch.tensors.end() ? 1 : weights->second[i].item<float>());
        });
        QVERIFY((seen == decltype(seen){{"zxq, a ring", 1}, {"a square", 0.5}}));

        Log log;
        QCOMPARE(Job(config, makeRecipe, log).data.examples().members, (Steps{0, 1, 2}));
        const Job heldOut(config.with("validation.clips", int64_t{2}), makeRecipe, log);
        QCOMPARE(heldOut.data.validation().members.size(), 2U);
        QVERIFY(heldOut.data.validation().members.back() < 3);
        VERIFY_CONTAINS(refusalOf(config.with("validation.clips", int64_t{3})), "none of the 3 clips");
        const Job separate(config.with("validation.path", writeClipsIn(scratch, "val", 1, "a", 20).string()),
                           makeRecipe, log);
        QCOMPARE(separate.data.validation().members.size(), 1U);
    }

    void aClipTrainsAtEachResolutionOrAtNone() {
        const Scratch scratch;
        writeClipsIn(scratch, "clips", 3, "a ring");
        const fs::path list = scratch.write("list.csv", "path,resolutions\nclips,32 48x16\n");
        std::map<bool, std::multiset<std::pair<std::string, int64_t>>> seen;  // a clip and its latent's width
        const RunFolder run = trainWatching(
            wanOn(list, {"validation.clips=1", "validation.draws=1", "train.steps=2"}), scratch / "run",
            [&](const Batch& batch, const Tensor&) {
                for (const std::string& name : batch.sources)
                    seen[batch.isTraining].emplace(name, batch.tensors.at(latentMeanName).size(3));
            });
        QCOMPARE(seen[true].size(), 4U);
        for (const auto& sample : seen[true]) {
            QCOMPARE(seen[true].count(sample), 1U);
            QVERIFY(sample.first != seen[false].begin()->first);
        }
        QCOMPARE(seen[false].begin()->first, seen[false].rbegin()->first);
        VERIFY_CONTAINS(readText(run.log()), "2 clips (2 at several resolutions), and 1 for validation");
    }

    void theEstimateTakesTheLargestBucket() {
        const Scratch scratch;
        writeClipsIn(scratch, "clips", 2, "a ring");
        writePicture(scratch / "stills/a.png", 1);
        const auto activations = [&](const std::string& rows) {
            const fs::path list = scratch.write("list.csv", "path,resolutions\n" + rows);
            return part(reportOn(wanOn(list), {.onGpu = true}).estimate.value(), "Activations");
        };
        const int64_t mixed = activations("clips,32\nstills,32 256");
        QCOMPARE(mixed, activations("stills,256"));
        QVERIFY(mixed > 4 * activations("clips,32"));
    }

    void captionsAreShuffledIntoFewOrdersThatAreCachedAhead() {
        const Scratch scratch;
        const Config config =
            wanOn(writeClipsIn(scratch, "clips", 2, "red, ring, slides, left, slowly"),
                  {"data.shuffle_caption=true", "data.keep_tokens=1", "data.trigger_word=zxq",
                   "validation.clips=1", "train.batch_size=16", "train.steps=4"});
        std::map<bool, std::set<std::string>> seen;
        trainWatching(config, scratch / "run", [&](const Batch& batch, const Tensor&) {
            seen[batch.isTraining].insert(batch.captions.begin(), batch.captions.end());
        });
        QCOMPARE(seen[false], std::set<std::string>{"zxq, red, ring, slides, left, slowly"});
        QVERIFY(seen[true].size() > 6 && seen[true].size() <= 16);
        Log log;
        const Job job(config, makeRecipe, log);
        const TextList counted = job.data.training().source->alternatives(0);
        for (const std::string& caption : seen[true]) {
            QVERIFY(caption.starts_with("zxq, red, "));
            QVERIFY(std::ranges::count(counted, caption.substr(5)) > 0);
        }
        QCOMPARE(validationSetup(job),
                 validationSetup(Job(config.with("data.shuffle_caption", false), makeRecipe, log)));
    }

    void aRunFromBeforeTheColumnsGoesOnIgnoringThem() {
        const Scratch scratch;
        writeClipsIn(scratch, "clips", 2, "a ring");
        const fs::path list = scratch.write("list.csv", "path,weight,lengths\nclips,70,about 5 s\n");
        const RunFolder whole = trained(wanOn(scratch / "clips"), scratch / "whole");
        const RunFolder run =
            trained(wanOn(list, {"data.source_columns=ignore", "train.steps=1"}), scratch / "run");
        writeAtomically(run.config(), std::regex_replace(readText(run.config()),
                                                         std::regex("\n  source_columns: [^\n]*"), ""));
        trained(withDefaultsOf(run, wanOn(list)), run.root());
        QCOMPARE(readManifest(run.checkpoint(3)).dataDigest, readManifest(whole.checkpoint(3)).dataDigest);
        QCOMPARE(column(run, "loss").at(1), column(whole, "loss").at(1));
        VERIFY_CONTAINS(refusalOf(wanOn(list)), "its lengths are");
    }

    void aChangedMaskChangesTheData() {
        const Scratch scratch;
        const fs::path clips = writeClipsIn(scratch, "clips", 1, "a ring");
        std::set<std::string> digests;
        for (const int level : {100, 100, 200}) {
            writeMask(scratch / "masks/0.png", {16, 16}, [&](int, int) { return level; });
            Log log;
            digests.insert(Job(wanOn(clips, {"data.masks=" + (scratch / "masks").string()}), makeRecipe, log)
                               .data.trainingDigest());
        }
        QCOMPARE(digests.size(), 2U);
    }
};

REGISTER_TEST(TestSourceTraining)

}  // namespace tst_source_training

#include "tst_source_training.moc"
