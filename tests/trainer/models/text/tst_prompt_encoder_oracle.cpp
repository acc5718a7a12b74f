#include <fmt/ranges.h>

#include "tests/support/oracle.h"
#include "trainer/models/family_registry.h"
#include "trainer/models/io/model_files.h"

namespace tst_prompt_encoder_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestPromptEncoderOracle : public QObject {
    Q_OBJECT

    const ModelFamily* sana_ = &sana::family();
    const ModelFamily* wan_ = &wan::family();

    JsonFile rows_{fixture("prompts/embeddings.json")};
    fs::path gemma_ = fixture("prompts/sana/text_encoder");
    fs::path umt5_ = fixture("prompts/wan/text_encoder");

    static std::unique_ptr<TextEncoder> open(const ModelFamily* family, const TextEncoderOptions& options) {
        return FamilyRegistry::builtIn().openTextEncoder(*family, options);
    }

    static Tensor embed(TextEncoder& encoder, const Tensor& ids) {
        if (!encoder.parameters().residency().isLoaded())
            encoder.parameters().residency().load(at::kCPU, Seed());
        return encoder.encode(ids);
    }

    static std::string refusal(const ModelFamily* family, const TextEncoderOptions& options) {
        return complaint([&] { open(family, options); });
    }

private Q_SLOTS:
    void embedsAsThePipelinesDo_data() {
        QTest::addColumn<QString>("name");
        for (const auto& row : rows_.root().items())
            QTest::newRow(row.key().c_str()) << QString::fromStdString(row.key());
    }

    void embedsAsThePipelinesDo() {
        QFETCH(QString, name);
        const auto& row = rows_.root().at(name.toStdString());
        const bool isSana = row.at("kind") == "sana";
        TextEncoderOptions options{isSana ? gemma_ : umt5_};
        if (row.at("tokens") < 300) options.maxTokens = row.at("tokens");
        if (row.contains("instruction")) options.instruction = row.at("instruction").get<TextList>();
        options.motionScore = row.value("motion_score", 0);
        const auto encoder = open(isSana ? sana_ : wan_, options);

        const std::string prompt = row.at("prompt");
        const Shape ids =
            row.contains("negative") ? encoder->tokenizeNegative(prompt) : encoder->tokenize(prompt);
        const Tensor real = embed(*encoder, at::tensor(ids));
        const Tensor padding = at::zeros({encoder->maxTokens() - real.size(0), encoder->width()});
        const Tensor expected =
            TensorFile(fixture("prompts/embeddings.safetensors")).read(name.toStdString());
        VERIFY_WITHIN(relativeError(at::cat({real, padding}), expected), oracleTolerance);
    }

    void readsEveryLayout_data() {
        QTest::addColumn<QString>("place");
        QTest::addColumn<QString>("output");
        QTest::newRow("Gemma with its head, in shards") << "gemma-causal" << "gemma";
        QTest::newRow("Gemma's file in a pipeline") << "sana/text_encoder/model.safetensors" << "gemma";
        QTest::newRow("umT5 with its decoder") << "umt5-whole" << "umt5";
        QTest::newRow("Wan's release") << "wan-original" << "umt5";
        QTest::newRow("Wan's file") << "wan-original/models_t5_umt5-xxl-enc-bf16.pth" << "umt5";
        QTest::newRow("ComfyUI") << "comfy/umt5.safetensors" << "umt5";
        QTest::newRow("ComfyUI in fp8") << "comfy/scale_weight.safetensors" << "fp8";
        QTest::newRow("ComfyUI in fp8, as named now") << "comfy/weight_scale.safetensors" << "fp8";
    }

    void readsEveryLayout() {
        QFETCH(QString, place);
        QFETCH(QString, output);
        const ModelFamily* family = output == "gemma" ? sana_ : wan_;
        const auto encoder = open(family, {fixture("prompts") / place.toStdString()});
        const NamedTensors expected = fixtureTensors("prompts/" + output.toStdString());
        VERIFY_WITHIN(relativeError(embed(*encoder, expected.at("ids")), expected.at("output")),
                      oracleTolerance);
        const auto usual = open(family, {family == sana_ ? gemma_ : umt5_});
        QCOMPARE(encoder->tokenize("a red panda"), usual->tokenize("a red panda"));
    }

    void saysWhenAPromptIsTruncated() {
        for (const auto& [family, weights] : {std::pair(sana_, gemma_), std::pair(wan_, umt5_)}) {
            const auto roomy = open(family, {.weights = weights, .motionScore = 10});
            const auto tight = open(family, {.weights = weights, .maxTokens = 20, .motionScore = 10});
            std::string prompt = "a";
            for (int words = 1; words < 30; ++words, prompt += " a")
                QCOMPARE(tight->truncates(prompt), tight->tokenize(prompt) != roomy->tokenize(prompt));
            QVERIFY(tight->truncates(prompt) && !tight->truncates("a"));
        }
    }

    void anInstructionMayEndInsideAWord() {
        for (const std::string instruction : {"a very supercalifrag", "a"}) {
            const auto encoder = open(sana_, {gemma_, {}, 6, TextList{instruction}});
            const Tensor ids = at::tensor(encoder->tokenize("ilistic waves and a red panda eating bamboo"));
            QCOMPARE(embed(*encoder, ids).size(0), 6);
        }
    }

    // A cache that an earlier release filled is found by these.
    void cacheKeysAreStable() {
        const fs::path models = inSource("resources/models");
        QCOMPARE(open(wan_, {models / "small-wan/text_encoder"})->cacheKey(), "UMT5 1 128 1e-06 []");
        QCOMPARE(open(sana_, {.weights = models / "small-sana/text_encoder", .instruction = TextList{}})
                     ->cacheKey(),
                 "Gemma2 1 12 4096 12 50 10000 1e-06 []");
    }

    void refusesPartsThatDoNotBelong() {
        VERIFY_CONTAINS(refusal(sana_, {umt5_}), "holds umT5, but this model's text encoder is Gemma-2");
        VERIFY_CONTAINS(refusal(sana_, {fixture("prompts/wan-original")}), "holds umT5");
        VERIFY_CONTAINS(refusal(wan_, {gemma_}), "holds Gemma-2, but this model's text encoder is umT5");
        VERIFY_CONTAINS(refusal(wan_, {fixture("tiny/text_encoder")}), "holds no umT5");
        VERIFY_CONTAINS(refusal(sana_, {gemma_, fixture("prompts/wan/tokenizer")}),
                        "not the tokenizer of Gemma-2");
        VERIFY_CONTAINS(refusal(wan_, {umt5_, fixture("prompts/unnormalised.json")}), "has only");
        VERIFY_CONTAINS(refusal(sana_, {gemma_, inSource("resources/models/small-sana/tokenizer")}),
                        "513 tokens, so it is not the tokenizer of");
        VERIFY_CONTAINS(refusal(wan_, {.weights = umt5_, .maxTokens = 1}), "at least 2 tokens");

        const Scratch scratch;
        const fs::path alone = scratch / "alone/model.safetensors";
        NamedTensors tensors = openWeights(umt5_).readAll();
        writeWeights(alone, tensors);
        VERIFY_CONTAINS(refusal(wan_, {alone}), "no tokenizer.json");
        tensors.erase("encoder.block.1.layer.0.SelfAttention.relative_attention_bias.weight");  // as in T5
        writeWeights(alone, tensors);
        VERIFY_CONTAINS(refusal(wan_, {alone}), "Missing tensors (1): encoder.block.1.");
        writeWeights(alone, openWeights(gemma_).readAll());
        VERIFY_CONTAINS(refusal(sana_, {alone}), "has no config.json");
    }

    void theDemosTellTheirWordsApart() {
        const TextList words{"a",    "red",    "green", "blue",  "yellow", "circle", "square",
                             "ring", "slides", "left",  "right", "Prompt", "motion", "score"};
        for (const auto& [family, name] : {std::pair(sana_, "small-sana"), std::pair(wan_, "small-wan")}) {
            const auto encoder = open(family, {inSource("resources/models") / name / "text_encoder"});
            const auto rowsOf = [&](const TextList& order) {
                const Shape ids = encoder->tokenizeNegative(fmt::format(" {}", fmt::join(order, " ")));
                const Tensor rows = embed(*encoder, at::tensor(ids));
                const Tensor ofWords = family == sana_ ? rows.slice(0, 1) : rows.slice(0, 0, -1);
                return ofWords / ofWords.norm(2, 1, true);
            };
            // Each word is more like itself among other neighbours than like any other word.
            const Tensor cosines = rowsOf(words).mm(rowsOf({words.rbegin(), words.rend()}).flip(0).t());
            QCOMPARE(cosines.size(0), std::ssize(words));
            VERIFY_WITHIN(1 - cosines.diag().min().item<double>(), 0.2);
            VERIFY_WITHIN(cosines.clone().fill_diagonal_(0).max().item<double>(), 0.6);
            QVERIFY(encoder->tokenizeNegative("Any other text, 猫 too").size() > 5);
        }
    }
};

REGISTER_TEST(TestPromptEncoderOracle)

}  // namespace tst_prompt_encoder_oracle

#include "tst_prompt_encoder_oracle.moc"
