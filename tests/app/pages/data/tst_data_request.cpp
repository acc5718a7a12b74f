#include "app/pages/data/data_request.h"
#include "tests/support/clip_files.h"
#include "tests/support/testing.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_data_request {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// For clips of 4 frames of 32×32 from `folder`, with the `more` lines of YAML.
DataRequest requestFor(const std::string& recipe, const Scratch& folder, const std::string& more = {}) {
    ConfigDraft draft;
    draft.openUntitled(fmt::format("recipe: {}\ndata: {{path: '{}', width: 32, height: 32, frames: 4}}\n{}",
                                   recipe, folder.path().string(), more),
                       "/nowhere/job.yaml");
    draft.validConfig();  // resolves the paths
    return DataRequest(draft);
}

}  // namespace

class TestDataRequest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    // Reading a setting that is not among RecipeInfo::requirementKeys throws.
    void everyRecipeListsTheKeysThatItsRequirementsRead() {
        const Scratch folder;
        writeClip(folder / "a.mp4", 16);
        for (const Schema& schema : recipeCatalog()) {
            if (!schema.info.takesClips()) continue;
            const OpenDataset dataset = requestFor(schema.recipe, folder).open({});
            QVERIFY2(dataset.usesCaptions == (dataset.captionTokens > 0), schema.recipe.c_str());
        }
    }

    void sanasCaptionsAreJudgedAtItsOwnLength() {
        const Scratch folder;
        writeClip(folder / "a.mp4", 16);
        const auto tokens = [&](const char* model) {
            const fs::path path = inSource("resources/models") / model;
            return requestFor("flow", folder, fmt::format("model: {{path: '{}'}}", path.string()))
                .open({})
                .captionTokens;
        };
        QCOMPARE(tokens("small-sana"), 300);
        QCOMPARE(tokens("small-wan"), 512);
    }

    void clipsTooSmallForOutpaintingAreSkipped() {
        const Scratch folder;
        writeClip(folder / "large.mp4", 4, {32, 32});
        writeClip(folder / "small.mp4", 4, {16, 16});
        const DatasetOverview overview =
            requestFor("outpaint", folder, "windows: {kind: masks, max_enlargement: 1}").open({}).overview;
        QCOMPARE(overview.captionStore->clips().size(), 1);
        QCOMPARE(overview.skipped.size(), 1);
        VERIFY_CONTAINS(overview.skipped[0].reason, "it is 16×16, and the windows cannot fit");
    }

    void onlySettingsThatDecideTheDataMakeANewRequest() {
        const Scratch folder;
        const DataRequest plain = requestFor("outpaint", folder);
        QVERIFY(requestFor("outpaint", folder, "optimizer: {lr: 1}") == plain);
        QVERIFY(requestFor("outpaint", folder, "windows: {max_enlargement: wrong}") == plain);
        QVERIFY(requestFor("outpaint", folder, "windows: {max_enlargement: 1.25}") != plain);
    }
};

REGISTER_TEST(TestDataRequest)

}  // namespace tst_data_request

#include "tst_data_request.moc"
