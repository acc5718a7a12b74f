// Which prompts and clips a preview takes.

#include "tests/support/runs.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/recipes/common/previews/examples.h"
#include "trainer/recipes/common/previews/prompt_batches.h"

namespace tst_preview_inputs {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Four clips, of which only the even ones can be read. Each gives its index.
class HalfBrokenClips : public SampleSource {
public:
    int64_t size() const override { return 4; }
    std::string name(int64_t index) const override { return std::to_string(index); }
    FrameRange frameRange(int64_t /*index*/) const override { return {}; }
    NamedTensors load(const SampleRequest& request) const override {
        if (request.index % 2 == 1) throw BrokenClip("broken");
        return {{"index", at::scalar_tensor(request.index, at::kLong)}};
    }
};

}  // namespace

class TestPreviewInputs : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aPromptKeepsItsSeedInAnyBatchAndOnAnyRank() {
        const auto options = PromptOptions::from(
            quickDemo({"preview.prompts=[a, b, c, d, e]", "preview.batch_size=2", "preview.seed=7"}));
        const auto first = options.batches({.rank = 0, .size = 2});
        const auto second = options.batches({.rank = 1, .size = 2});
        QCOMPARE(first.size(), 2U);
        QCOMPARE(first[0].prompts, (TextList{"a", "b"}));
        QCOMPARE(first[1].prompts, TextList{"c"});
        QCOMPARE(second.size(), 1U);
        QCOMPARE(second[0].prompts, (TextList{"d", "e"}));
        QCOMPARE(second[0].first, 3);
        QCOMPARE(second[0].seeds.at(1).uniform(), (Seed(7) / 4).uniform());
    }

    void withoutPromptsTheEmptyOneIsSampled() {
        QCOMPARE(PromptOptions::from(quickDemo({"preview.prompts=[]"})).prompts, TextList{""});
    }

    void aBrokenClipIsSkipped() {
        const HalfBrokenClips source;
        const Subset all{&source, {0, 1, 2, 3}};
        for (const auto& [number, expected] : {std::pair(0, 0), {1, 2}, {3, 0}}) {
            const auto [index, tensors] = loadExample(all, number, Seed());
            QCOMPARE(index, expected);
            QCOMPARE(tensors.at("index").item<int>(), expected);
        }
        QVERIFY_THROWS_EXCEPTION(BrokenClip, loadExample({&source, {1, 3}}, 0, Seed()));
    }
};

REGISTER_TEST(TestPreviewInputs)

}  // namespace tst_preview_inputs

#include "tst_preview_inputs.moc"
