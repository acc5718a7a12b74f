// What captions from other trainers' folders become in a run.

#include <set>

#include "tests/support/runs.h"

namespace tst_training_captions {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// The captions of each sample of a run, in order.
TextList trainedCaptions(const RunFolder& run, TextList overrides) {
    overrides.insert(overrides.end(), {"validation.clips=0", "train.caption_dropout=0"});
    TextList captions;
    trainDemo(run, overrides, {}, [&](const Batch& batch, const Tensor& loss) {
        std::ranges::copy(batch.captions, std::back_inserter(captions));
        return loss;
    });
    return captions;
}

std::set<std::string> distinct(const TextList& captions) {
    return {captions.begin(), captions.end()};
}

}  // namespace

class TestTrainingCaptions : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void drawsOneAlternativeForEachSampleAndRepeatsWhenContinued() {
        const Scratch scratch;
        const std::string data = copyClips(scratch, "clips", "a red [trigger]\n\na blue ring\n");
        const auto train = [&](const char* run, const char* steps, const char* lines = "alternatives") {
            return trainedCaptions(RunFolder(scratch / run), {data, steps, "data.trigger_word=zxq",
                                                              std::string("data.caption_lines=") + lines});
        };
        const TextList whole = train("whole", "train.steps=8");
        QCOMPARE(distinct(whole), distinct({"a red zxq", "zxq, a blue ring"}));
        TextList parts = train("parts", "train.steps=3");
        std::ranges::copy(train("parts", "train.steps=8"), std::back_inserter(parts));
        QCOMPARE(parts, whole);
        QCOMPARE(distinct(train("one", "train.steps=1", "warn")), distinct({"a red zxq\n\na blue ring"}));
    }

    void refusesAPlaceholderWithoutAWord() {
        const Scratch scratch;
        const std::string data = copyClips(scratch, "clips", "a [trigger]");
        VERIFY_CONTAINS(complaint([&] { trainedCaptions(RunFolder(scratch / "a"), {data}); }),
                        "data.trigger_word: 4 captions have [trigger]");
        QCOMPARE(distinct(trainedCaptions(RunFolder(scratch / "b"),
                                          {data, "train.steps=1", "train.text=as_given"})),
                 distinct({"a [trigger]"}));
    }

    void saysWhatAClipWithoutACaptionTrainsWith() {
        const Scratch scratch;
        const TextList settings{copyClips(scratch, "clips", nullptr), "train.steps=1",
                                "data.trigger_word=zxq"};
        const RunFolder run(scratch / "run");
        QCOMPARE(distinct(trainedCaptions(run, settings)), distinct({"zxq"}));
        VERIFY_CONTAINS(readText(run.root() / "log.txt"), "which will train with the trigger word alone");
    }

    void aRunThatHasNoEncodingTakesOneWhenItIsContinued() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const std::string data = copyClips(scratch, "clips", "café");
        trainedCaptions(run, {data, "train.steps=1"});
        for (const char* name : {"0000", "0001", "0002", "0003"})
            scratch.write(fmt::format("clips/{}.txt", name), "caf\xE9");

        VERIFY_CONTAINS(complaint([&] { trainedCaptions(run, {data, "train.steps=2"}); }),
                        "0000.txt and 3 more files are not UTF-8 text; set data.encoding");
        QVERIFY(trainedCaptions(run, {data, "train.steps=1", "data.encoding=windows-1252"}).empty());
        QCOMPARE(
            distinct(trainedCaptions(run, {data, "train.steps=2", "data.encoding=windows-1252",
                                           "data.caption_lines=together", "data.folder_repeats=ignore"})),
            distinct({"café"}));
        QVERIFY(readText(run.root() / "log.txt").find("data has changed") == std::string::npos);
    }
};

REGISTER_TEST(TestTrainingCaptions)

}  // namespace tst_training_captions

#include "tst_training_captions.moc"
