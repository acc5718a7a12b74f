#include "tests/support/lmdb_shards.h"
#include "tests/support/video_runs.h"
#include "trainer/engine/setup/model_loading.h"

namespace tst_distill_runs_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Four latent frames, in two chunks.
Config distillation(const TextList& overrides = {}) {
    return onFixture("distill", "sana",
                     joined({"data.frames=13", "critic.updates=2", "rollout.timesteps=[1000, 600]",
                             "optimizer.lr=1e-3", "critic.lr=1e-3"},
                            overrides));
}

/// What the first two steps log, of which the second updates the generator.
std::vector<double> lossesWith(const TextList& overrides) {
    const Scratch scratch;
    const RunFolder run = trained(distillation(overrides), scratch.path());
    return {column(run, "loss").at(0), column(run, "generator/loss").at(0)};
}

bool bothDiffer(const std::vector<double>& a, const std::vector<double>& b) {
    return a[0] != b[0] && a[1] != b[1];
}

/// One entry, of two steps of two frames, of which only the last step's first frame is `level`.
std::string shardsWith(const fs::path& folder, double level, double elsewhere,
                       const std::string& shape = "1 2 2 4 2 4") {
    const Tensor latents = at::full({2, 2, 4, 2, 4}, elsewhere, at::kHalf);
    latents[1][0] = level;
    writeLatentShard(folder / "shard_0", shape,
                     {{"prompts_0_data", "a red ring"},
                      {"latents_0_data", {static_cast<const char*>(latents.data_ptr()), latents.nbytes()}}});
    return "data.path=" + folder.string();
}

}  // namespace

class TestDistillRuns : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachNetworkHasItsOwnPaceRateAndLimit() {
        const Scratch scratch;
        const RunFolder run = trained(distillation({"train.steps=6", "critic.updates=3", "checkpoint.every=1",
                                                    "optimizer.lr=1e-4", "critic.lr=3e-3", "critic.beta1=0.5",
                                                    "optimizer.clip_norm=1e-3", "critic.clip_norm=1e-2"}),
                                      scratch.path());
        QCOMPARE(column(run, "lr"), std::vector(6, 3e-3));
        QCOMPARE(column(run, "generator/lr"), std::vector(2, 1e-4));
        QCOMPARE(column(run, "generator/dmd_gradient").size(), 2);
        for (int64_t step = 2; step <= 6; ++step) {
            const auto stays = [&](const char* file) {
                return sameTensors(run.checkpoint(step) / file, run.checkpoint(step - 1) / file);
            };
            QVERIFY(!stays("critic.safetensors"));
            QCOMPARE(stays("generator.safetensors"), step % 3 != 0);
        }
        // After one update, AdamW's mean is 1 − β₁ times the clipped gradient.
        const auto meanNorm = [&](int64_t step, const std::string& update) {
            double square = 0;
            for (const auto& [name, tensor] :
                 TensorFile(run.checkpoint(step) / optimizerFile(update)).readAll())
                square += name.ends_with(".exp_avg") ? tensor.square().sum().item<double>() : 0;
            return std::sqrt(square);
        };
        VERIFY_WITHIN(std::abs(meanNorm(1, "critic") / 0.5e-2 - 1), 1e-3);
        VERIFY_WITHIN(std::abs(meanNorm(3, "generator") / 1e-3 - 1), 1e-3);
        QVERIFY(!fs::exists(run.checkpoint(6) / "teacher.safetensors"));
    }

    void theAverageFollowsOnlyTheGeneratorsUpdates() {
        const Scratch scratch;
        const RunFolder run =
            trained(distillation({"train.steps=5", "checkpoint.every=1", "ema.start=2", "ema.decay=0.75"}),
                    scratch.path());
        const auto head = [&](int64_t step, const char* file) {
            return TensorFile(run.checkpoint(step) / file).read("proj_out.weight");
        };
        const auto average = [&](int64_t step) { return head(step, "generator.ema.safetensors"); };
        QVERIFY(!fs::exists(run.checkpoint(1) / "generator.ema.safetensors") &&
                !fs::exists(run.checkpoint(5) / "critic.ema.safetensors"));
        QVERIFY(average(2).equal(head(2, "generator.safetensors")) && average(3).equal(average(2)) &&
                average(5).equal(average(4)));
        VERIFY_WITHIN(
            relativeError(average(4) - average(3), 0.25 * (head(4, "generator.safetensors") - average(3))),
            1e-3);
    }

    void theLaterPromptTakesOverInMidVideo() {
        const auto video = [](const std::string& later) {
            return LoadedRecipe(distillation({"preview.later_prompts=" + later})).previews().at(0);
        };
        const auto [caption, switched] = video("[a blue square]");
        const Tensor plain = video("[]").second;
        QCOMPARE(caption, "a red ring → a blue square");
        QVERIFY(switched.slice(0, 0, 5).equal(plain.slice(0, 0, 5)));
        QVERIFY(relativeError(switched.slice(0, 5), plain.slice(0, 5)) > 0.01);

        const Scratch scratch;
        const std::string first = "data.path=" + scratch.write("first.txt", "a red ring\n").string();
        const auto then = [&](const char* prompt) {
            return "data.later_prompts=" + scratch.write("later.txt", prompt).string();
        };
        QVERIFY(bothDiffer(lossesWith({first, then("a blue square")}),
                           lossesWith({first, then("a green square")})));
        VERIFY_WITHIN(largestRelativeGap(lossesWith({first, then("a red ring")}), lossesWith({first})), 1e-5);
    }

    void theLastStepsFirstFrameConditionsTheVideo() {
        const Scratch scratch;
        const std::vector<double> losses = lossesWith({shardsWith(scratch / "a", 1, 0)});
        QCOMPARE(lossesWith({shardsWith(scratch / "b", 1, 2)}), losses);
        QVERIFY(bothDiffer(lossesWith({shardsWith(scratch / "c", -1, 0)}), losses));

        const auto from = [&](const std::string& colour) {
            ffmpeg("-f lavfi -i color=" + colour + ":s=64x64 -frames:v 1", scratch / (colour + ".png"));
            return LoadedRecipe(
                       distillation({"sample.first_frame=" + (scratch / (colour + ".png")).string()}))
                .preview();
        };
        const Tensor red = from("red");
        QCOMPARE(red.size(0), 13);
        QVERIFY(relativeError(from("blue").slice(0, 9), red.slice(0, 9)) > 0.01);
    }

    void aWanTeacherReadsWithItsOwnEncoder() {
        const TextList wan{"teacher.path=" + videoFixture("wan").string(), "teacher.text_tokens=12"};
        const std::vector<double> losses = lossesWith(wan);
        QCOMPARE(losses[0], lossesWith({})[0]);  // the critic never asks the teacher
        QVERIFY(losses[1] != lossesWith({})[1]);
        QVERIFY(losses[1] != lossesWith(joined(wan, {"teacher.negative_prompt=blurry"}))[1]);
        QCOMPARE(lossesWith(joined(wan, {"cache.mode=off"})), losses);
    }

    void mixedPrecisionStaysClose() {
        const TextList settings{"teacher.path=" + videoFixture("wan").string(), "teacher.text_tokens=12",
                                "rollout.most_frames=21"};
        const double gap =
            largestRelativeGap(lossesWith(joined(settings, {"train.precision=bf16"})), lossesWith(settings));
        QVERIFY2(gap > 0 && gap < 0.05, std::to_string(gap).c_str());
    }

    void longRolloutsTrain() {
        const Scratch scratch;
        const RunFolder run = trained(
            distillation({"rollout.most_frames=45", "train.steps=4", "train.activation_checkpointing=true"}),
            scratch.path());
        QVERIFY(std::ranges::min(column(run, "generator/grad_norm")) > 0);
        QVERIFY(column(run, "loss") !=
                column(trained(distillation({"train.steps=4"}), scratch / "short"), "loss"));
    }

    void previewsStreamAtEachLength() {
        const TextList settings{"preview.lengths=[13, 46]", "preview.prompts=[one, two]"};
        std::vector<int> pieces;
        const auto alone =
            LoadedRecipe(distillation(joined(settings, {"preview.batch_size=1"}))).previews(&pieces);
        QCOMPARE(alone.at(1).first, "one (45 frames)");
        QCOMPARE(alone.at(1).second.size(0), 45);
        QCOMPARE(std::ranges::max(pieces), 4);
        QVERIFY(alone.at(1).second.slice(0, 0, 13).equal(alone.at(0).second));
        const auto together = LoadedRecipe(distillation(settings)).previews();
        QCOMPARE(together.at(3).first, alone.at(3).first);
        VERIFY_WITHIN(relativeError(together.at(3).second, alone.at(3).second), 1e-3);
    }

    void sampleWritesALongVideoFromEitherWeights() {
        const Scratch scratch;
        const RunFolder run =
            trained(distillation({"train.steps=4", "ema.start=0", "optimizer.lr=0.01", "preview.every=4"}),
                    scratch / "run");
        const auto sampled = [&](const std::string& weights, const std::string& frames) {
            const Outcome outcome = engine({"sample", run.root(), "--weights", weights, "--set",
                                            "preview.lengths=" + frames, "--out", scratch / weights});
            const fs::path file = outcome.out.substr(0, outcome.out.find('\n'));
            return std::pair(probeVideo(file).frames, pixelsOf(file));
        };
        const auto [frames, pixels] = sampled("trained", "129");
        QCOMPARE(frames, 129);
        const std::vector<uint8_t> averaged = sampled("ema", "13").second;
        QVERIFY(averaged == pixelsOf(readPreviewIndex(run.sample(4)).at(0).video));
        QVERIFY(!std::equal(averaged.begin(), averaged.end(), pixels.begin()));
    }

    void samplingLoadsOnlyTheGeneratorAndKeepsToItsOwnPrompt() {
        Log log;
        const Config config = distillation({"preview.later_prompts=[old]"});
        const auto recipe = makeRecipe(config, log);
        loadNetworks(*recipe, Seed(), at::kCPU, Activity::Sampling);
        for (const Network& network : recipe->networks())
            QCOMPARE(network.parameters->residency().isLoaded(), network.name == "generator");

        const Scratch scratch;
        engine({"sample", scratch.write("job.yaml", config.toYaml()), "--prompt", "new", "--out",
                scratch / "out"});
        QCOMPARE(readPreviewIndex(scratch / "out").at(0).caption, "new");
    }

    void upstreamsCheckpointStartsARunAndComesBackWithItsKeys() {
        const Scratch scratch;
        const std::string upstream = videoFixture("original-sana/model.pt");
        QCOMPARE(lossesWith({"model.generator=" + upstream, "critic.path=" + upstream}),
                 lossesWith({"critic.path=" + videoFixture("critic").string()}));

        const TensorFile ours(
            LoadedRecipe(distillation({"model.generator=" + upstream})).exported(scratch.path()) /
            "model.pt");
        TensorFile theirs(upstream);
        theirs.rename([](const std::string& key) { return key.starts_with("generator.") ? key : ""; });
        QCOMPARE(ours.entries().size(), theirs.entries().size());
        for (const auto& [key, tensor] : theirs.readAll()) {
            const bool isUnused = key.ends_with("pos_embed") || key.ends_with("y_embedding");
            QVERIFY2(isUnused ? ours.read(key).sizes() == tensor.sizes() : ours.read(key).equal(tensor),
                     key.c_str());
        }
    }

    void whatDoesNotFitIsRefusedByName() {
        const Scratch scratch;
        const auto refusal = [](const TextList& settings) { return refusalOf(distillation(settings)); };
        VERIFY_CONTAINS(refusal({"data.later_prompts=" + scratch.write("later.txt", "one\n").string()}),
                        "later.txt");
        VERIFY_CONTAINS(refusal({shardsWith(scratch / "short", 1, 0, "1 3 2 4 2 4")}), "latents_0_data");
        VERIFY_CONTAINS(refusal({shardsWith(scratch / "turned", 1, 0, "1 2 2 4 4 2")}),
                        "its latents are 2×4 with 4 channels");
        const std::string other = inSource("resources/models/small-sana");
        VERIFY_CONTAINS(refusal({"model.generator=" + other}), "is [96], not [40]");
        VERIFY_CONTAINS(refusal({"critic.path=" + other}), "critic.path");
        VERIFY_CONTAINS(refusal({"teacher.path=" + other}), "takes latents of 8 channels");
        VERIFY_CONTAINS(refusal({"teacher.path=" + videoFixture("original-sana/model.pt").string()}),
                        "holds no teacher");
        VERIFY_CONTAINS(refusal({"model.path=" + videoFixture("wan").string()}), "can only be the teacher");
    }
};

REGISTER_TEST(TestDistillRuns)

}  // namespace tst_distill_runs_oracle

#include "tst_distill_runs_oracle.moc"
