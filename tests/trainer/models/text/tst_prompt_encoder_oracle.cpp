#include <fmt/ranges.h>

#include "tests/support/oracle.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/models/io/model_files.h"
#include "trainer/recipes/common/prompt_encoder.h"

namespace tst_prompt_encoder_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestPromptEncoderOracle : public QObject {
    Q_OBJECT

    using Kind = PromptEncoder::Kind;

    JsonFile rows_{fixture("prompts/embeddings.json")};
    fs::path gemma_ = fixture("prompts/sana/text_encoder");
    fs::path umt5_ = fixture("prompts/wan/text_encoder");

    static Tensor embed(PromptEncoder& encoder, const Tensor& ids) {
        if (!encoder.parameters().residency().isLoaded())
            encoder.parameters().residency().load(at::kCPU, Seed());
        return encoder.encoder("").encode(ids).at(textEmbeddingName);
    }

    static std::string refusal(const PromptEncoder::Options& options) {
        return complaint([&] { PromptEncoder{options}; });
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
        PromptEncoder::Options options{Kind::Umt5, umt5_};
        if (row.at("kind") == "sana") options = {Kind::Gemma2, gemma_};
        if (row.at("tokens") < 300) options.tokens = row.at("tokens");
        if (row.contains("instruction")) options.instruction = row.at("instruction").get<TextList>();
        options.motionScore = row.value("motion_score", 0);
        PromptEncoder encoder(options);

        const std::string prompt = row.at("prompt");
        const Shape ids = row.contains("negative") ? encoder.tokenizePlain(prompt) : encoder.tokenize(prompt);
        const Tensor real = embed(encoder, at::tensor(ids));
        const Tensor padding =
            at::zeros({encoder.encoder("").text->maxLength - real.size(0), encoder.width()});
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
        const Kind kind = output == "gemma" ? Kind::Gemma2 : Kind::Umt5;
        PromptEncoder encoder({kind, fixture("prompts") / place.toStdString()});
        const NamedTensors expected = fixtureTensors("prompts/" + output.toStdString());
        VERIFY_WITHIN(relativeError(embed(encoder, expected.at("ids")), expected.at("output")),
                      oracleTolerance);
        const PromptEncoder usual({kind, kind == Kind::Gemma2 ? gemma_ : umt5_});
        QCOMPARE(encoder.tokenize("a red panda"), usual.tokenize("a red panda"));
    }

    void saysWhenAPromptIsCutShort() {
        for (const auto& [kind, weights] : {std::pair(Kind::Gemma2, gemma_), std::pair(Kind::Umt5, umt5_)}) {
            const PromptEncoder roomy({.kind = kind, .weights = weights, .motionScore = 10});
            const PromptEncoder tight({.kind = kind, .weights = weights, .tokens = 20, .motionScore = 10});
            std::string prompt = "a";
            for (int words = 1; words < 30; ++words, prompt += " a")
                QCOMPARE(tight.cutsShort(prompt), tight.tokenize(prompt) != roomy.tokenize(prompt));
            QVERIFY(tight.cutsShort(prompt) && !tight.cutsShort("a"));
        }
    }

    void anInstructionMayEndInsideAWord() {
        for (const std::string instruction : {"a very supercalifrag", "a"}) {
            PromptEncoder encoder({Kind::Gemma2, gemma_, {}, 6, TextList{instruction}});
            const Tensor ids = at::tensor(encoder.tokenize("ilistic waves and a red panda eating bamboo"));
            QCOMPARE(embed(encoder, ids).size(0), 6);
        }
    }

    void refusesPartsThatDoNotBelong() {
        VERIFY_CONTAINS(refusal({Kind::Gemma2, umt5_}),
                        "holds umT5, but this model's text encoder is Gemma-2");
        VERIFY_CONTAINS(refusal({Kind::Gemma2, fixture("prompts/wan-original")}), "holds umT5");
        VERIFY_CONTAINS(refusal({Kind::Umt5, gemma_}),
                        "holds Gemma-2, but this model's text encoder is umT5");
        VERIFY_CONTAINS(refusal({Kind::Umt5, fixture("tiny/text_encoder")}), "holds no umT5");
        VERIFY_CONTAINS(refusal({Kind::Gemma2, gemma_, fixture("prompts/wan/tokenizer")}),
                        "not the tokenizer of Gemma-2");
        VERIFY_CONTAINS(refusal({Kind::Umt5, umt5_, fixture("prompts/unnormalised.json")}), "has only");
        VERIFY_CONTAINS(refusal({Kind::Gemma2, gemma_, inSource("resources/models/small-sana/tokenizer")}),
                        "513 tokens, so it is not the tokenizer of");
        VERIFY_CONTAINS(refusal({.kind = Kind::Umt5, .weights = umt5_, .tokens = 1}), "at least 2 tokens");

        const Scratch scratch;
        const fs::path alone = scratch / "alone/model.safetensors";
        NamedTensors tensors = openWeights(umt5_).readAll();
        writeWeights(alone, tensors);
        VERIFY_CONTAINS(refusal({Kind::Umt5, alone}), "no tokenizer.json");
        tensors.erase("encoder.block.1.layer.0.SelfAttention.relative_attention_bias.weight");  // as in T5
        writeWeights(alone, tensors);
        VERIFY_CONTAINS(refusal({Kind::Umt5, alone}), "Missing tensors (1): encoder.block.1.");
        writeWeights(alone, openWeights(gemma_).readAll());
        VERIFY_CONTAINS(refusal({Kind::Gemma2, alone}), "has no config.json");
    }

    void theDemosTellTheirWordsApart() {
        const TextList words{"a",    "red",    "green", "blue",  "yellow", "circle", "square",
                             "ring", "slides", "left",  "right", "Prompt", "motion", "score"};
        for (const auto& [kind, name] :
             {std::pair(Kind::Gemma2, "small-sana"), std::pair(Kind::Umt5, "small-wan")}) {
            PromptEncoder encoder({kind, inSource("resources/models") / name / "text_encoder"});
            const auto rowsOf = [&](const TextList& order) {
                const Shape ids = encoder.tokenizePlain(fmt::format(" {}", fmt::join(order, " ")));
                const Tensor rows = embed(encoder, at::tensor(ids));
                const Tensor ofWords = kind == Kind::Gemma2 ? rows.slice(0, 1) : rows.slice(0, 0, -1);
                return ofWords / ofWords.norm(2, 1, true);
            };
            // Each word is more like itself among other neighbours than like any other word.
            const Tensor cosines = rowsOf(words).mm(rowsOf({words.rbegin(), words.rend()}).flip(0).t());
            QCOMPARE(cosines.size(0), std::ssize(words));
            VERIFY_WITHIN(1 - cosines.diag().min().item<double>(), 0.2);
            VERIFY_WITHIN(cosines.clone().fill_diagonal_(0).max().item<double>(), 0.6);
            QVERIFY(encoder.tokenizePlain("Any other text, 猫 too").size() > 5);
        }
    }
};

REGISTER_TEST(TestPromptEncoderOracle)

}  // namespace tst_prompt_encoder_oracle

#include "tst_prompt_encoder_oracle.moc"
