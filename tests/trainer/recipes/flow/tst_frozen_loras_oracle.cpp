// The extra LoRAs of previews, against a model that has them merged into its weights.

#include "tests/support/video_runs.h"
#include "trainer/estimate/dry_run/fake_trainer.h"
#include "trainer/models/io/model_files.h"

namespace tst_frozen_loras_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestFrozenLoras : public QObject {
    Q_OBJECT

    Scratch scratch_;
    NamedTensors merged_ = families().openTransformer(videoFixture("wan/transformer")).readAll();
    NamedTensors fast_;   // as lightx2v writes them
    NamedTensors style_;  // as musubi-tuner does
    TextList extras_;

    static constexpr double fastStrength = 0.75;
    static constexpr double styleStrength = -1.5;

    static Config wan(const TextList& overrides) {
        return onFixture("wan", "wan", joined({"preview.steps=2", "optimizer.lr=0.05"}, overrides));
    }

    static Tensor random(const std::string& name, at::IntArrayRef shape) {
        return (at::randn(shape, makeGenerator(Seed() / name)) / 8).to(at::kHalf);
    }

    /// Puts an adapter for `weight` in `file`, and `scale` times its product in the merged model.
    void adapt(NamedTensors& file, const std::string& module, const std::string& weight, int64_t rank,
               double scale) {
        Tensor& value = merged_.at(weight);
        Shape shape = value.sizes().vec();
        shape.front() = rank;
        const Tensor down = file[module + ".lora_down.weight"] = random(module + "down", shape);
        const Tensor up = file[module + ".lora_up.weight"] = random(module + "up", {value.size(0), rank});
        value = value + scale * up.to(at::kFloat).mm(down.to(at::kFloat).flatten(1)).view_as(value);
    }

    std::string written(const std::string& name, const NamedTensors& tensors) const {
        writeWeights(scratch_ / (name + ".safetensors"), tensors);
        return scratch_ / (name + ".safetensors");
    }

private Q_SLOTS:
    void initTestCase() {
        for (const auto& [theirs, ours] :
             std::map<std::string, std::string>{{"blocks.0.self_attn.q", "blocks.0.attn1.to_q"},
                                                {"blocks.0.self_attn.v", "blocks.0.attn1.to_v"},
                                                {"blocks.1.ffn.2", "blocks.1.ffn.net.2"},
                                                {"time_projection.1", "condition_embedder.time_proj"},
                                                {"patch_embedding", "patch_embedding"},
                                                {"head.head", "proj_out"}})
            adapt(fast_, "diffusion_model." + theirs, ours + ".weight", 3, fastStrength);
        for (const auto& [theirs, ours] : std::map<std::string, std::string>{
                 {"blocks.0.self_attn.v.diff_b", "blocks.0.attn1.to_v.bias"},
                 {"blocks.0.self_attn.norm_q.diff", "blocks.0.attn1.norm_q.weight"},
                 {"blocks.1.norm3.diff", "blocks.1.norm2.weight"},
                 {"blocks.1.norm3.diff_b", "blocks.1.norm2.bias"},
                 {"blocks.1.diff_m", "blocks.1.scale_shift_table"},
                 {"head.modulation.diff", "scale_shift_table"},
                 {"head.head.diff", "proj_out.weight"},
                 {"patch_embedding.diff", "patch_embedding.weight"}}) {
            const Tensor diff = fast_["diffusion_model." + theirs] = random(theirs, merged_.at(ours).sizes());
            merged_[ours] = merged_.at(ours) + fastStrength * diff.to(at::kFloat);
        }
        adapt(style_, "lora_unet_blocks_0_self_attn_v", "blocks.0.attn1.to_v.weight", 40,
              styleStrength * 10 / 40);
        style_["lora_unet_blocks_0_self_attn_v.alpha"] = at::scalar_tensor(10);
        extras_ = {fmt::format("preview.loras=[{}, {}]", written("fast", fast_), written("style", style_)),
                   fmt::format("preview.lora_strengths=[{}, {}]", fastStrength, styleStrength)};
    }

    void previewsAreThoseOfTheMergedModel() {
        const std::string merged = "model.transformer=" + written("merged", merged_);
        const fs::path lora = LoadedRecipe(wan({}), trained(wan({}), scratch_ / "start").checkpoint(2))
                                  .exported(scratch_ / "trained");
        for (const TextList& own :
             {TextList{"model.lora_rank=0"}, TextList{"model.lora_start=" + lora.string()}}) {
            const Tensor expected = LoadedRecipe(wan(joined(own, {merged}))).preview();
            LoadedRecipe recipe(wan(joined(own, extras_)));
            const Tensor preview = recipe.preview();
            VERIFY_WITHIN(relativeError(preview, expected), 1e-3);
            QVERIFY(recipe.preview().equal(preview));
            QVERIFY(relativeError(LoadedRecipe(wan(own)).preview(), expected) > 0.05);
        }
    }

    void onlyPreviewsChange_data() {
        QTest::addColumn<TextList>("settings");
        QTest::newRow("whole weights") << TextList{"model.lora_rank=0", "optimizer.lr=0.001"};
        QTest::newRow("quantised") << TextList{"train.frozen_precision=int8", "train.precision=bf16"};
    }

    void onlyPreviewsChange() {
        QFETCH(TextList, settings);
        const Scratch scratch;
        settings.emplace_back("preview.every=1");
        const RunFolder plain = trained(wan(settings), scratch / "plain");
        const RunFolder extra = trained(wan(joined(settings, extras_)), scratch / "extra");
        QCOMPARE(column(extra, "loss"), column(plain, "loss"));
        QVERIFY(sameState(extra.checkpoint(2), plain.checkpoint(2)));
        int videos = 0;
        for (const fs::path& file : fs::directory_iterator(plain.sample(2))) {
            if (file.extension() != ".mp4") continue;
            QVERIFY(pixelsOf(file) != pixelsOf(extra.sample(2) / file.filename()));
            ++videos;
        }
        QVERIFY(videos > 0);
    }

    void aDryRunCountsThemDuringPreviewsOnly() {
        constexpr int64_t rank = 1 << 14;
        const std::string file =
            written("large", {{"blocks.0.self_attn.q.lora_A.weight", at::zeros({rank, 32})},
                              {"blocks.0.self_attn.q.lora_B.weight", at::zeros({32, rank})}});
        const Config config = wan({"preview.loras=" + file});
        Log log;
        const Job job(config, makeRecipe, log);
        const AllocationTrace trace = FakeTrainer(job, config, makeRecipe).tracePreviews(job.data.examples());
        int matrices = 0;
        for (size_t i = 0; i < trace.allocations.size(); ++i) {
            if (trace.allocations[i].bytes != rank * 32 * 4) continue;
            QCOMPARE(std::ranges::count(trace.events, i), 2);  // made, and freed
            ++matrices;
        }
        QCOMPARE(matrices, 2);
    }

    void whatWouldNotApplyIsRefused() {
        const auto refusal = [&](const NamedTensors& changes) {
            NamedTensors tensors = changes;
            tensors.insert(fast_.begin(), fast_.end());
            return refusalOf(wan({"preview.loras=" + written("bad", tensors)}));
        };
        const std::string block = "diffusion_model.blocks.0.";
        VERIFY_CONTAINS(refusal({{block + "cross_attn.k_img.diff_b", at::zeros({32})}}),
                        "Unmatched keys (1): " + block + "cross_attn.k_img.diff_b");
        VERIFY_CONTAINS(refusal({{block + "self_attn.v.diff_b", at::zeros({1})}}), "diff_b is [1], not [32]");
        VERIFY_CONTAINS(refusal({{block + "ffn.0.lora_up.weight", at::zeros({1, 1})}}),
                        "only half an adapter");
        VERIFY_CONTAINS(refusal({{block + "self_attn.q.lora_down.weight", at::zeros({3, 64})},
                                 {block + "self_attn.q.lora_up.weight", at::zeros({64, 3})}}),
                        "It is for a model of another size");
        VERIFY_CONTAINS(refusalOf(wan({"preview.loras=" + written("weights", merged_)})), "holds no LoRA");
        VERIFY_CONTAINS(refusalOf(wan({extras_[0], "preview.lora_strengths=1"})),
                        "preview.lora_strengths: has 1 strength, and preview.loras has 2 LoRAs");
        VERIFY_CONTAINS(refusalOf(wan({extras_[0], "preview.lora_strengths=[1, much]"})), "found \"much\"");
    }
};

REGISTER_TEST(TestFrozenLoras)

}  // namespace tst_frozen_loras_oracle

#include "tst_frozen_loras_oracle.moc"
