// The text that reaches the model is the text that was asked for.

#include "tests/support/video_runs.h"
#include "trainer/dataloader/batch_loader.h"
#include "trainer/engine/setup/data_loading.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/weights/files/safetensors.h"

namespace tst_training_text_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// A job's first sample, as training gets it.
struct Fed {
    explicit Fed(const Config& config)
        : job(config.with("cache.mode", std::string("off")), makeRecipe, log),
          encoderRunner(makeEncoderRunner(*job.recipe, job.config, job.compute, log)) {
        loadNetworks(*job.recipe, Seed(), at::kCPU);
        BrokenClips broken(job.data.training(), 0, log);
        BatchLoader loader(*job.data.training().source, [](int64_t) { return SampleRequest(); },
                           encoderRunner, broken,
                           {.loader = {.end = 1, .workers = 1, .prefetch = 1}, .device = at::kCPU});
        batch = loader.next(1);
    }

    bool hasTextOf(const std::string& caption) {
        return batch.tensors.at(textEmbeddingName)[0].equal(encoderRunner.embed(caption));
    }

    Log log;
    Job job;
    EncoderRunner encoderRunner;
    Batch batch;
};

/// Returns the setting that selects it. Its embedding is ones, of which the last row is `last`.
std::string writeEmbedded(const fs::path& file, const Shape& text, const char* caption, double last = 0) {
    const Tensor embedding = at::ones(text);
    embedding[-1] = last;
    std::map<std::string, std::string> metadata{{"reelsmith_format", "1"}};
    if (caption != nullptr) metadata["caption"] = caption;
    writeSafetensors(file, {{latentMeanName, at::zeros({2, 2, 4, 4})}, {textEmbeddingName, embedding}},
                     metadata);
    return "data.path=" + file.string();
}

Config wan(const TextList& overrides) {
    return onFixture("wan", "wan", overrides);
}

}  // namespace

class TestTrainingText : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Shape wanText_{24, 32};

private Q_SLOTS:
    void aSanaCaptionClaimsNoMotionThatItDoesNotState() {
        Log log;
        const auto recipe = makeRecipe(onFixture("wan", "sana", {"model.text_tokens=300"}), log);
        const auto scored =
            makeRecipe(onFixture("wan", "sana", {"model.text_tokens=300", "model.motion_score=10"}), log);
        const std::vector<int64_t> ids = scored->encoders().tokenizeCaption("a ring.");
        QVERIFY(recipe->encoders().tokenizeCaption("a ring.") != ids);
        QCOMPARE(recipe->encoders().tokenizeCaption("a ring. motion score: 10."), ids);
    }

    void aTriggerWordReachesAPreEncodedClip() {
        const std::string clip = writeEmbedded(scratch_ / "a.safetensors", wanText_, "a ring");
        QVERIFY(Fed(wan({clip, "data.trigger_word=red"})).hasTextOf("red, a ring"));
        for (const TextList& keeping :
             {TextList{clip}, {clip, "data.trigger_word=red", "train.text=as_given"}})
            QVERIFY(Fed(wan(keeping)).batch.tensors.at(textEmbeddingName)[0][0].eq(1).all().item<bool>());
    }

    void anEmbeddingThatTheWordCannotReachIsRefused() {
        const std::string clip = writeEmbedded(scratch_ / "b.safetensors", wanText_, nullptr);
        VERIFY_CONTAINS(refusalOf(wan({clip, "data.trigger_word=red"})),
                        "b.safetensors has a text embedding but no caption, which data.trigger_word needs");
    }

    void aTriggerWordBeyondTheEncodersReachIsPutFirst() {
        const auto given = [&](const std::string& caption, const std::string& text = "checked") {
            const Scratch folder;
            return Fed(quickDemo({copyClips(folder, "clips", caption.c_str()), "data.trigger_word=red",
                                  "train.text=" + text}))
                .batch.captions.at(0);
        };
        const std::string late = "a ball a ball a ball a ball a ball a ball a ball that is red";
        QCOMPARE(given(late), "red, " + late);
        QCOMPARE(given(late, "as_given"), late);
        QCOMPARE(given("a red " + late), "a red " + late);
    }

    void paddingThatWouldBeTakenForWordsIsRefused() {
        const std::string clip = writeEmbedded(scratch_ / "c.safetensors", wanText_, nullptr, 1);
        VERIFY_CONTAINS(refusalOf(wan({clip})), "their padding would be taken for words");
        QCOMPARE(refusalOf(wan({clip, "train.text=as_given"})), "nothing thrown");
    }

    void blankLinesAreNoPrompts() {
        const TextList lists{"data.path=" + scratch_.write("first.txt", "a\n\nb\nc\nd\n").string(),
                             "data.later_prompts=" + scratch_.write("later.txt", "A\nX\nB\n\nD\n").string()};
        const auto pairs = [](const TextList& settings) {
            Log log;
            const Job job(onFixture("distill", "sana", settings), makeRecipe, log);
            const Subset& prompts = job.data.training();
            std::string all;
            for (const int64_t index : prompts.members)
                all += prompts.source->caption(index) +
                       job.recipe->encoders().list.at(1).text->textOf(*prompts.source, index) + " ";
            return all;
        };
        QCOMPARE(pairs(lists), "aA bB dD ");
        QCOMPARE(pairs(joined(lists, {"train.text=as_given"})), "aA X bB c dD ");
    }
};

REGISTER_TEST(TestTrainingText)

}  // namespace tst_training_text_oracle

#include "tst_training_text_oracle.moc"
