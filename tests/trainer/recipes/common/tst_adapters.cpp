// The LoRA code that recipes share, on a network of three layers.

#include <numbers>

#include "tests/support/oracle.h"
#include "tests/support/runs.h"
#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataloader/encoder_runner.h"
#include "trainer/nn/layers.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/common/lora/lora_training.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora_files.h"

namespace tst_adapters {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Tensor drawn(const std::string& name, const Shape& shape) {
    return at::randn(shape, makeGenerator(Seed() / name));
}

/// Its two default targets are called `q` and `o` by their original program.
class Small {
public:
    explicit Small(const TextList& settings,
                   LoraModel::ComfyLayout comfy = LoraModel::ComfyLayout::OriginalKeys)
        : config(quickDemo(joined({"model.lora_rank=2", "model.lora_alpha=6"}, settings))),
          options(LoraOptions::from(config)),
          models{{"transformer.", &parameters, original, comfy}},
          root_(configureLora(parameters, options, isAttentionProjection) / "blocks" / 0),
          query_(root_ / "attn" / "to_q", 4, 6),
          out_(root_ / "attn" / "to_out" / 0, 6, 6),
          last_(root_ / "proj_out", 6, 5, {.asConvolution = true}) {
        NamedTensors base;
        for (const auto& [name, shape] : parameters.shapes()) {
            if (!isLoraKey(name)) base[name] = drawn(name, shape);
        }
        writeSafetensors(scratch_ / "base", base);
        parameters.loader().bind(TensorFile(scratch_ / "base"));
        Log log([this](Log::Level, const std::string& line) { logged += line; });
        prepareLoraTraining(config, options, models, log);
    }

    Tensor output() {
        parameters.residency().ensureLoaded();
        return last_(out_(query_(drawn("input", {2, 7, 4}))));
    }

    Config config;
    LoraOptions options;
    ParameterSet parameters;
    std::vector<LoraModel> models;
    std::string logged;

private:
    static std::string original(const std::string& key) {
        return replaceAll(replaceAll(key, "attn.to_q", "self_attn.q"), "attn.to_out.0", "self_attn.o");
    }

    Scratch scratch_;
    Weights root_;
    Linear query_;
    Linear out_;
    Linear last_;
};

using Metadata = std::map<std::string, std::string>;

struct KeyLayout {
    std::string query = "transformer.blocks.0.attn.to_q";
    std::string out = "transformer.blocks.0.attn.to_out.0";
    std::string down = ".lora_A.weight";
    std::string up = ".lora_B.weight";
    double scale = 1;  ///< which the file has to state
    bool hasAlphas = false;
    std::string peft;
};

/// The same function in any layout of keys.
NamedTensors loraOf(const KeyLayout& layout) {
    NamedTensors tensors;
    for (const auto& [layer, in] : {std::pair(layout.query, 4), std::pair(layout.out, 6)}) {
        tensors[layer + layout.down] = drawn("down", {2, in});
        tensors[layer + layout.up] = drawn("up", {6, 2}) / layout.scale;
        if (layout.hasAlphas) tensors[layer + ".alpha"] = at::scalar_tensor(2 * layout.scale);
    }
    return tensors;
}

/// What Small gives with that LoRA, worked out without layers.
Tensor expectedOutput() {
    Tensor x = drawn("input", {2, 7, 4});
    for (const std::string layer : {"blocks.0.attn.to_q.", "blocks.0.attn.to_out.0."}) {
        const int64_t in = x.size(-1);
        x = at::linear(x, drawn(layer + "weight", {6, in}) + drawn("up", {6, 2}).mm(drawn("down", {2, in})),
                       drawn(layer + "bias", {6}));
    }
    return at::linear(x, drawn("blocks.0.proj_out.weight", {5, 6}), drawn("blocks.0.proj_out.bias", {5}));
}

std::map<std::string, Shape> shapesIn(const fs::path& file) {
    std::map<std::string, Shape> shapes;
    for (const auto& [name, tensor] : TensorFile(file).readAll()) shapes[name] = tensor.sizes().vec();
    return shapes;
}

}  // namespace

class TestAdapters : public QObject {
    Q_OBJECT

    Scratch scratch_;

    std::string startFrom(const NamedTensors& tensors,
                          const std::map<std::string, std::string>& metadata = {},
                          const std::string& name = "start.safetensors") {
        writeSafetensors(scratch_ / name, tensors, metadata);
        return "model.lora_start=" + (scratch_ / name).string();
    }

private Q_SLOTS:
    void loadsEveryKeyLayout_data() {
        QTest::addColumn<KeyLayout>("layout");
        QTest::newRow("diffusers") << KeyLayout{};
        QTest::newRow("PEFT's state")
            << KeyLayout{"base_model.model.blocks.0.attn.to_q", "base_model.model.blocks.0.attn.to_out.0",
                         ".lora_A.default.weight", ".lora_B.default.weight"};
        QTest::newRow("attention processors")
            << KeyLayout{"blocks.0.attn.processor.to_q", "blocks.0.attn.processor.to_out",
                         "_lora.down.weight", "_lora.up.weight"};
        QTest::newRow("ComfyUI") << KeyLayout{"diffusion_model.blocks.0.self_attn.q",
                                              "diffusion_model.blocks.0.self_attn.o"};
        QTest::newRow("musubi") << KeyLayout{"lora_unet_blocks_0_self_attn_q",
                                             "lora_unet_blocks_0_self_attn_o",
                                             ".lora_down.weight",
                                             ".lora_up.weight",
                                             0.5,
                                             true};
        QTest::newRow("kohya") << KeyLayout{"lora_unet_blocks_0_attn_to_q",
                                            "lora_unet_blocks_0_attn_to_out_0",
                                            ".lora_down.weight",
                                            ".lora_up.weight",
                                            8,
                                            true};
        QTest::newRow("Wan-Fun") << KeyLayout{"lora_unet__blocks_0_self_attn_q",
                                              "lora_unet__blocks_0_self_attn_o",
                                              ".lora_down.weight",
                                              ".lora_up.weight",
                                              0.5,
                                              true};
        QTest::newRow("alpha in the metadata")
            << KeyLayout{.scale = 4, .peft = dumpJson({{"transformer.lora_alpha", 8}})};
        QTest::newRow("rank-stabilised") << KeyLayout{
            .scale = 8 / std::numbers::sqrt2, .peft = dumpJson({{"lora_alpha", 8}, {"use_rslora", true}})};
    }

    void loadsEveryKeyLayout() {
        QFETCH(KeyLayout, layout);
        std::map<std::string, std::string> metadata;
        if (!layout.peft.empty()) metadata["lora_adapter_metadata"] = layout.peft;
        Small small({startFrom(loraOf(layout), metadata)});
        VERIFY_WITHIN(relativeError(small.output(), expectedOutput()), 1e-6);
        QCOMPARE(small.logged, "");
    }

    void readsAlphaFromPeftAdapterConfig() {
        scratch_.write("peft/adapter_config.json", dumpJson({{"lora_alpha", 10}}));
        startFrom(loraOf({.scale = 5}), {}, "peft/adapter_model.safetensors");
        Small small({"model.lora_start=" + (scratch_ / "peft").string()});
        VERIFY_WITHIN(relativeError(small.output(), expectedOutput()), 1e-6);
    }

    void appliesAHeadersAlphaOnce_data() {
        QTest::addColumn<Metadata>("header");
        QTest::addColumn<KeyLayout>("layout");
        QTest::addColumn<std::string>("setting");
        const auto row = [](const char* name, const Metadata& header, const KeyLayout& layout,
                            const std::string& setting = "auto") {
            QTest::newRow(name) << header << layout << setting;
        };
        const std::string config = dumpJson({{"r", 2}, {"lora_alpha", 8}});
        row("finetrainers", {{"lora_config", config}}, {.scale = 4});
        row("a config with rank and alpha", {{"lora_config", dumpJson({{"rank", 2}, {"alpha", 8}})}},
            {.scale = 4});
        row("a config without alpha", {{"lora_config", dumpJson({{"r", 2}})}}, {});
        for (const char* key : {"alpha", "lora_alpha", "network_alpha", "transformer.lora_alpha"})
            row(key, {{key, "0.5"}}, {.scale = 0.25});
        row("several that agree", {{"lora_config", config}, {"alpha", "8.0"}, {"lora_alpha", "8"}},
            {.scale = 4});
        row("beside alpha tensors", {{"lora_config", config}, {"alpha", "Dynamic"}},
            {.scale = 3, .hasAlphas = true});
        row("converted by musubi", {{"ss_network_alpha", "1"}, {"ss_network_dim", "2"}}, {});
        row("set to a number", {{"alpha", "?"}}, {.scale = 5}, "10");
        row("set to a number, beside tensors", {}, {.scale = 3, .hasAlphas = true}, "10");
        row("set to rank", {{"alpha", "8"}}, {}, "rank");
        row("legacy", {{"lora_config", config}}, {}, "legacy");
        row("legacy, from diffusers", {{"lora_adapter_metadata", config}}, {.scale = 4}, "legacy");
    }

    void appliesAHeadersAlphaOnce() {
        QFETCH(Metadata, header);
        QFETCH(KeyLayout, layout);
        QFETCH(std::string, setting);
        Small small({startFrom(loraOf(layout), header), "model.lora_file_alpha=" + setting});
        VERIFY_WITHIN(relativeError(small.output(), expectedOutput()), 1e-6);

        const Scratch out;
        saveLoraWeights(out.path(), small.options, small.models, at::kFloat);
        Small again({"model.lora_start=" + out.path().string()});
        VERIFY_WITHIN(relativeError(again.output(), expectedOutput()), 1e-6);
    }

    void warnsOfAnAlphaThatIsNotApplied() {
        const auto logOf = [&](const Metadata& header) {
            return Small({startFrom(loraOf({}), header)}).logged;
        };
        VERIFY_CONTAINS(logOf({{"ss_network_alpha", "1"}}),
                        "its ss_network_alpha of 1 is taken to be multiplied in");
        QVERIFY(logOf({{"ss_network_alpha", "2"}}).find("alpha") == std::string::npos);
        const fs::path config = scratch_.write("adapter_config.json", dumpJson({{"lora_alpha", 8}}));
        const std::string logged = logOf({});
        fs::remove(config);
        VERIFY_CONTAINS(logged, "the adapter_config.json beside start.safetensors is not read");
    }

    void refusesAnAlphaThatIsUnclear() {
        const auto under = [&](const Metadata& header) {
            return complaint([&] { Small({startFrom(loraOf({}), header)}); });
        };
        for (const char* alpha : {"None", "", "nan", "0", "-1", "[2]"})
            VERIFY_CONTAINS(under({{"alpha", alpha}}),
                            "which is not a positive number. Set model.lora_file_alpha");
        VERIFY_CONTAINS(under({{"lora_config", "{'r': 2}"}}), "damaged lora_config");
        VERIFY_CONTAINS(under({{"alpha", "2"}, {"lora_alpha", "4"}}),
                        "is 2 by its alpha, and 4 by its lora_alpha");
        VERIFY_CONTAINS(under({{"lora_config", dumpJson({{"r", 16}, {"lora_alpha", 8}})}}),
                        "an alpha for rank 16");
        VERIFY_CONTAINS(
            under({{"lora_config", dumpJson({{"lora_alpha", 8}, {"alpha_pattern", {{"(", 1}}}})}}),
            "alpha_pattern \"(\"");
    }

    void scalesEachLayerByItsOwnRankAndAlpha() {
        // The query gets rank 3, by a third rank that adds nothing.
        const std::string query = KeyLayout().query;
        const auto mixed = [&](double queryScale, double outScale) {
            NamedTensors tensors = loraOf({.scale = outScale});
            tensors[query + ".lora_A.weight"] = at::cat({drawn("down", {2, 4}), at::zeros({1, 4})});
            tensors[query + ".lora_B.weight"] =
                at::cat({drawn("up", {6, 2}), at::ones({6, 1})}, 1) / queryScale;
            return tensors;
        };
        const auto error = [&](const NamedTensors& tensors, const Metadata& header, int rank) {
            Small small({startFrom(tensors, header), fmt::format("model.lora_rank={}", rank)});
            return relativeError(small.output(), expectedOutput());
        };
        VERIFY_WITHIN(error(mixed(1, 1), {}, 3), 1e-6);
        VERIFY_WITHIN(error(mixed(2, 3), {{"alpha", "6"}}, 8), 1e-6);
        for (const char* pattern : {"to_q", "self_attn.q", R"(^blocks\.\d+\.attn\.to_[qk])"}) {
            const Json peft{{"r", 2},
                            {"lora_alpha", 4},
                            {"use_rslora", true},
                            {"rank_pattern", {{pattern, 3}}},
                            {"alpha_pattern", {{pattern, 9}}}};
            VERIFY_WITHIN(error(mixed(9 / std::numbers::sqrt3, 4 / std::numbers::sqrt2),
                                {{"lora_config", dumpJson(peft)}}, 4),
                          1e-6);
        }
        NamedTensors withAlphas = mixed(4, 0.5);
        withAlphas[query + ".alpha"] = at::scalar_tensor(12);
        withAlphas[KeyLayout().out + ".alpha"] = at::scalar_tensor(1);
        VERIFY_WITHIN(error(withAlphas, {}, 3), 1e-6);
    }

    void adaptersMissingFromTheFileHaveNoEffect() {
        Small small({startFrom(loraOf({})), "model.lora_targets=[blocks.*.attn, proj_out]"});
        VERIFY_WITHIN(relativeError(small.output(), expectedOutput()), 1e-6);
        VERIFY_CONTAINS(small.logged, "has 2 of the 3 adapters");
    }

    void refusesALoraThatDoesNotFit() {
        const std::string query = KeyLayout().query;
        const auto edited = [&](const std::function<void(NamedTensors&)>& edit) {
            NamedTensors tensors = loraOf({});
            edit(tensors);
            return complaint([&] { Small({startFrom(tensors)}); });
        };
        const auto with = [&](const std::string& key, const Tensor& tensor) {
            return edited([&](NamedTensors& tensors) { tensors[key] = tensor; });
        };
        VERIFY_CONTAINS(with(query + ".lora_A.weight", at::ones({2, 9})),
                        "to_q.lora_A.weight is [2, 9], not [2, 4]");
        VERIFY_CONTAINS(with(query + ".lora_A.weight", at::ones({1, 4})),
                        "to_q.lora_B.weight is [6, 2], not [6, 1]");
        VERIFY_CONTAINS(with(query + ".lora_A.weight", at::ones({2, 4}, at::kInt)), "holds integers");
        VERIFY_CONTAINS(with("transformer.blocks.1.attn.to_q.lora_A.weight", at::ones({2, 4})),
                        "Unmatched keys (1): transformer.blocks.1.attn.to_q.lora_A.weight");
        VERIFY_CONTAINS(with(query + ".lora_magnitude_vector", at::ones({6})), "to_q.lora_magnitude_vector");
        VERIFY_CONTAINS(with(query + ".lora_B.bias", at::ones({6})), "to_q.lora_B.bias");
        VERIFY_CONTAINS(with(query + ".lora_B.other.weight", at::ones({6, 2})), "Unmatched keys (1)");
        VERIFY_CONTAINS(with(query + ".alpha", at::ones({2})), "alpha is not one finite number");
        VERIFY_CONTAINS(with(query + ".alpha", at::scalar_tensor(NAN)), "alpha is not one finite number");
        VERIFY_CONTAINS(edited([&](NamedTensors& tensors) { tensors.erase(query + ".lora_B.weight"); }),
                        "only half an adapter (1): blocks.0.attn.to_q");
        VERIFY_CONTAINS(edited([](NamedTensors& tensors) { tensors = {{"weight", at::ones({1})}}; }),
                        "holds no LoRA");
        VERIFY_CONTAINS(edited([](NamedTensors& tensors) {
                            tensors.merge(loraOf({"blocks.0.self_attn.q", "blocks.0.self_attn.o"}));
                        }),
                        "Unmatched keys (4)");

        const auto under = [&](const TextList& settings, const std::map<std::string, std::string>& metadata) {
            return complaint([&] { Small(joined({startFrom(loraOf({}), metadata)}, settings)); });
        };
        VERIFY_CONTAINS(under({"model.lora_rank=1"}, {}), "model.lora_rank must be at least 2");
        VERIFY_CONTAINS(under({"model.lora_targets=[to_q]"}, {}),
                        "model.lora_targets (1): blocks.0.attn.to_out.0");
        VERIFY_CONTAINS(under({}, {{"reelsmith.lora_format", "2"}}), "from a newer Reelsmith");
        VERIFY_CONTAINS(under({}, {{"lora_adapter_metadata", "{"}}), "damaged lora_adapter_metadata");
    }

    void refusesSettingsThatCannotApply() {
        const auto refusal = [](const TextList& settings) {
            Log log;
            return complaint([&] { makeRecipe(quickDemo(settings), log); });
        };
        for (const std::string& setting :
             TextList{"model.lora_alpha=4", "model.lora_dropout=0.1", "model.lora_targets=[to_q]",
                      "export.merge=true", startFrom(loraOf({}))})
            VERIFY_CONTAINS(refusal({setting}), split(setting, '=').at(0) + ": is only for a LoRA");
        VERIFY_CONTAINS(refusal({"model.lora_rank=2", "model.from_scratch=true"}), "no file holds unet.");
        VERIFY_CONTAINS(refusal({"model.lora_rank=2", "model.train_text_encoder=true"}),
                        "cannot go with a LoRA");
        VERIFY_CONTAINS(complaint([] { Small({"model.lora_targets=[to_q, to_x]"}); }),
                        "matches no linear layer that may train; they have names like blocks.0.attn.to_q");
    }

    void writesBothFilesWithoutLoading() {
        const Scratch out;
        const Small small({startFrom(loraOf({})), "model.lora_targets=[attn, proj_out]"});
        saveLoraWeights(out.path(), small.options, small.models, at::kFloat);
        QVERIFY(!small.parameters.residency().isLoaded());
        const NamedTensors diffusers = TensorFile(out / "pytorch_lora_weights.safetensors").readAll();
        for (const auto& [name, tensor] : loraOf({})) QVERIFY(diffusers.at(name).allclose(tensor));
        QCOMPARE(diffusers.at("transformer.blocks.0.proj_out.lora_A.weight").sizes().vec(),
                 (Shape{2, 6, 1, 1}));
        QCOMPARE(shapesIn(out / "comfyui_lora.safetensors")
                     .at("diffusion_model.blocks.0.self_attn.o.lora_B.weight"),
                 (Shape{6, 2}));
        for (const fs::path& start : {out.path(), out / "comfyui_lora.safetensors"}) {
            Small again(
                {"model.lora_start=" + start.string(), "model.lora_targets=[blocks]", "model.lora_alpha=1"});
            VERIFY_WITHIN(relativeError(again.output(), expectedOutput()), 1e-6);
        }

        const Small flat({"model.lora_targets=[proj_out]"}, LoraModel::ComfyLayout::FlatDiffusersKeys);
        saveLoraWeights(out / "flat", flat.options, flat.models, at::kHalf);
        QVERIFY((shapesIn(out / "flat/comfyui_lora.safetensors") ==
                 std::map<std::string, Shape>{{"lora_unet_blocks_0_proj_out.lora_down.weight", {2, 6, 1, 1}},
                                              {"lora_unet_blocks_0_proj_out.lora_up.weight", {5, 2, 1, 1}}}));
    }

    void metadataRecordsThePreviewSettings() {
        const Small small({"data.trigger_word=zxq", "preview.seed=5", "model.lora_alpha=rank",
                           "model.lora_targets=[attn]", startFrom(loraOf({}))},
                          LoraModel::ComfyLayout::None);
        const auto metadataOf = [&](const Config& config) {
            const Scratch out;
            saveLoraWeights(out.path(), LoraOptions::from(config), small.models, at::kFloat,
                            {{"more", "text"}});
            if (fs::exists(out / "comfyui_lora.safetensors"))
                throw std::logic_error("ComfyUI has no such model");
            return safetensorsMetadata(out / "pytorch_lora_weights.safetensors");
        };
        const auto metadata = metadataOf(small.config);
        const std::map<std::string, std::string> expected{
            {"lora_format", "1"},         {"recipe", "text2video"},
            {"model.path", "shapes"},     {"model.lora_rank", "2"},
            {"model.lora_alpha", "2"},    {"model.lora_targets", dumpJson(TextList{"attn"})},
            {"data.trigger_word", "zxq"}, {"data.width", "64"},
            {"data.frames", "4"},         {"preview.guidance", "1.3"},
            {"preview.steps", "2"},       {"preview.seed", "5"}};
        for (const auto& [key, text] : expected) QCOMPARE(metadata.at("reelsmith." + key), text);
        QCOMPARE(metadata.at("more"), "text");
        const Config personal = small.config.with("preview.prompts", TextList{"my private prompt"})
                                    .with("preview.negative_prompt", "my private dislike");
        for (const auto& note : metadataOf(personal))
            QVERIFY2(note.second.find("private") == std::string::npos, note.first.c_str());
        for (const auto& note : metadata)
            QVERIFY2(note.second.find('/') == std::string::npos, note.first.c_str());
        QCOMPARE(metadataOf(small.config.with("model.path", "hf://a/b@c")).at("reelsmith.model.path"),
                 "hf://a/b@c");
        QCOMPARE(metadataOf(small.config.with("model.path", "/a/b\xff/")).at("reelsmith.model.path"),
                 "b\uFFFD");
    }

    void dropoutDropsOnlyInTrainingAndAlikeWhenRecomputed() {
        const auto run = [&](const std::string& name, const TextList& settings) {
            RunFolder folder(scratch_ / name);
            trainDemo(folder, joined({"model.lora_rank=2", "data.width=32", "data.height=32", "data.frames=2",
                                      "cache.mode=off", "train.steps=2", "optimizer.warmup_steps=0",
                                      "validation.clips=2", "validation.draws=1"},
                                     settings));
            return folder;
        };
        const fs::path lora = scratch_ / "trained-lora";
        QCOMPARE(engine({"export", run("first", {"optimizer.lr=0.05"}).root(), "--out", lora}).status, 0);
        const TextList still{"model.lora_start=" + lora.string(), "optimizer.lr=0"};
        const RunFolder plain = run("plain", still);
        const RunFolder dropping = run("dropping", joined(still, {"model.lora_dropout=0.5"}));
        const RunFolder recomputed = run(
            "recomputed", joined(still, {"model.lora_dropout=0.5", "train.activation_checkpointing=true"}));
        QVERIFY(largestRelativeGap(column(dropping, "loss"), column(plain, "loss")) > 1e-3);
        QVERIFY(!column(plain, "val_loss").empty());
        QCOMPARE(column(dropping, "val_loss"), column(plain, "val_loss"));
        QCOMPARE(column(recomputed, "loss"), column(dropping, "loss"));
        VERIFY_WITHIN(largestRelativeGap(column(recomputed, "grad_norm"), column(dropping, "grad_norm")),
                      1e-6);
    }

    void theTriggerWordGoesBeforeCaptionsThatLackIt() {
        QCOMPARE(TriggerWord{""}.applyTo("a cat"), "a cat");
        QCOMPARE(TriggerWord{"zxq"}.applyTo(""), "zxq");
        QCOMPARE(TriggerWord{"zxq"}.applyTo("a zxq, asleep"), "a zxq, asleep");
        QCOMPARE(TriggerWord{"art"}.applyTo("a cartoon"), "art, a cartoon");
        QCOMPARE(TriggerWord{"art"}.applyTo("cartoon art"), "cartoon art");

        TextList captions;
        trainDemo(RunFolder(scratch_ / "triggered"),
                  {copyClips(scratch_, "clips", "a ball"), "data.trigger_word=zxq", "train.caption_dropout=0",
                   "train.steps=1"},
                  {}, [&](const Batch& batch, const Tensor& loss) {
                      captions = batch.captions;
                      return loss;
                  });
        QCOMPARE(captions, TextList(2, "zxq, a ball"));
    }
};

REGISTER_TEST(TestAdapters)

}  // namespace tst_adapters

#include "tst_adapters.moc"
