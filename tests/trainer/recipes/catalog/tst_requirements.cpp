#include "tests/support/recipe_cases.h"
#include "tests/support/testing.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/dataset_overview.h"
#include "trainer/recipes/registry.h"

namespace tst_requirements {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// The shape and size of each bucket, and the frames of the first clip's first view.
std::string describe(const ClipDataset& clips) {
    std::string text = fmt::format("frames {}", fmt::join(clips.viewAt(0, 0).frames, ","));
    for (const Bucket& bucket : clips.buckets())
        text += fmt::format("; {} of {}×{}×{}", bucket.members.size(), bucket.size.width, bucket.size.height,
                            bucket.frames);
    return text;
}

}  // namespace

class TestRequirements : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theStudioShowsTheClipsThatTheEngineTrainsOn_data() {
        QTest::addColumn<int>("index");
        for (int index = 0; const RecipeCase& recipe : recipeCases()) {
            if (recipe.hasOwnNetworks && loadConfig(recipeCatalog(), recipe.file()).info().takesClips())
                QTest::newRow(recipe.name.c_str()) << index;
            ++index;
        }
    }

    void theStudioShowsTheClipsThatTheEngineTrainsOn() {
        QFETCH(int, index);
        const RecipeCase recipe = recipeCases().at(index);
        // Sizes that every model has to round.
        const bool trainsOnStills = std::ranges::count(recipe.settings, "model.train=image") > 0;
        const TextList sizes{"data.width=37", "data.height=43",
                             trainsOnStills ? "data.frames=1" : "data.frames=7"};
        const Config config = loadConfig(recipeCatalog(), recipe.file(), joined(recipe.settings, sizes));
        Log log;
        const auto source = makeRecipe(config, log)->openData(config, log);
        const DatasetOverview overview = inspectDataset(config, config.info().requirements(config).clips);
        QCOMPARE(describe(overview.captionStore->clips()),
                 describe(dynamic_cast<const ClipSource&>(*source).dataset()));
    }
};

REGISTER_TEST(TestRequirements)

}  // namespace tst_requirements

#include "tst_requirements.moc"
