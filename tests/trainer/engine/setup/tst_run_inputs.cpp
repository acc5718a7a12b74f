// A run knows its model and its data by their content: they may move, but not change.

#include <fmt/ranges.h>

#include <fstream>

#include "tests/support/runs.h"
#include "trainer/base/text/strings.h"
#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/run/settings/history.h"

namespace tst_run_inputs {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Returns the setting that selects the copy.
std::string copyModel(const std::string& name, const fs::path& to) {
    fs::copy(inSource("resources/models") / name, to, fs::copy_options::recursive);
    return "model.path=" + to.string();
}

/// In place, as cp would.
void changeLastTensor(const fs::path& file) {
    std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
    stream.seekp(-2000, std::ios::end);
    stream << std::string(2000, '\x3c');
}

void setField(const fs::path& file, const std::string& key, const nlohmann::json& value) {
    nlohmann::json json = JsonFile(file).root();
    json[key] = value;
    if (value.is_null()) json.erase(key);
    writeAtomically(file, json.dump());
}

Outcome trainCase(const std::string& name, const fs::path& run, const TextList& settings) {
    const auto cases = recipeCases();
    const RecipeCase& chosen = *std::ranges::find(cases, name, &RecipeCase::name);
    TextList arguments{"train",
                       chosen.file(),
                       "--run-dir",
                       run,
                       "--set=devices=cpu",
                       "--set=train.steps=1",
                       "--set=train.batch_size=1"};
    for (const std::string& setting : joined(chosen.briefSettings(), settings))
        arguments.push_back("--set=" + setting);
    return engine(arguments);
}

constexpr auto vaeWeights = "vae/diffusion_pytorch_model.safetensors";

}  // namespace

class TestRunInputs : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anEncoderThatIsReplacedAsARunStartsSpoilsNoCache_data() {
        QTest::addColumn<bool>("inPlace");
        QTest::newRow("by another file") << false;
        QTest::newRow("written over") << true;
    }

    void anEncoderThatIsReplacedAsARunStartsSpoilsNoCache() {
        QFETCH(bool, inPlace);
        const Scratch scratch;
        const TextList uncached{copyClips(scratch, "clips", "x"), "train.steps=2", "cache.variants=1",
                                "cache.mode=ahead", "cache.path=" + (scratch / "clean").string()};
        const TextList shared = joined(uncached, {"cache.path=" + (scratch / "cache").string()});
        const fs::path file = scratch / "model" / vaeWeights;
        const std::string model = copyModel("shapes", scratch / "model");
        const auto replace = [&] {
            if (inPlace) return changeLastTensor(file);
            fs::copy(file, scratch / "new");
            changeLastTensor(scratch / "new");
            fs::rename(scratch / "new", file);
        };
        const RunFolder run(scratch / "run");
        QCOMPARE(trainDemo(run, joined(shared, {model}), atStep(0, replace, RunState::Encoding)),
                 inPlace ? ExitCode::Failed : ExitCode::Done);
        if (inPlace) VERIFY_CONTAINS(readText(run.log()), file.string() + " has been modified");
        QCOMPARE(lossesOf(shared), lossesOf(uncached));
    }

    void aModelThatIsOnlyTouchedGoesOnServing() {
        const Scratch scratch;
        const TextList settings{copyModel("shapes", scratch / "model"), "train.steps=1", "preview.every=1",
                                "cache.mode=ahead"};
        const auto touch = [&] {
            fs::last_write_time(scratch / "model" / vaeWeights, fs::file_time_type::clock::now());
        };
        QCOMPARE(trainDemo(RunFolder(scratch / "run"), joined(settings, {copyClips(scratch, "clips", "x")}),
                           atStep(0, touch)),
                 ExitCode::Done);
    }

    void aRunWithNoRecordOfItsModelGoesByTheOldPathAndThenByALaterCheckpoint() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const std::string right = copyModel("shapes", scratch / "model");
        const std::string wrong = copyModel("shapes", scratch / "wrong");
        setField(scratch / "wrong/scheduler/scheduler_config.json", "prediction_type", "epsilon");
        trainDemo(run, {right, "train.steps=1"});
        Manifest manifest = readManifest(run.checkpoint(1));
        manifest.model = {};
        manifest.startDigest.clear();
        writeManifest(run.checkpoint(1), manifest, Durability::Cached);

        VERIFY_CONTAINS(complaint([&] { trainDemo(run, {wrong, "train.steps=2"}); }), "prediction_type");
        QCOMPARE(trainDemo(run, {right, "train.steps=2"}), ExitCode::Done);
        fs::remove_all(scratch / "model");
        VERIFY_CONTAINS(
            engine({"export", run.root(), "--step=1", "--set", wrong, "--out", scratch / "out"}).err,
            "prediction_type");
    }

    void theHistoryTellsDataThatChangedFromDataThatMoved() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        trainDemo(run, {copyClips(scratch, "clips", "x"), "train.steps=1"});
        const std::string moved = copyClips(scratch, "moved", "x");
        trainDemo(run, {moved, "train.steps=2"});
        scratch.write("moved/0000.txt", "another caption");
        trainDemo(run, {moved, "train.steps=3"});
        TextList paths;
        for (const auto& stretch : History::read(run, quickDemo().schema()).segments)
            paths.push_back(stretch.settings.at("data.path"));
        QVERIFY(paths.size() == 3 && paths[0] == paths[1] && paths[1] != paths[2]);
    }

    void aChangedModelIsRefusedByEveryCommand_data() {
        QTest::addColumn<QString>("recipe");
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("key");
        QTest::addColumn<QString>("value");
        QTest::newRow("the objective") << "text2video, LoRA" << "shapes" << "scheduler/scheduler_config.json"
                                       << "prediction_type" << "\"epsilon\"";
        QTest::newRow("a field that is gone")
            << "text2video, LoRA" << "shapes" << "vae/config.json" << "scaling_factor" << "null";
        QTest::newRow("the latents' scale")
            << "wan, LoRA" << "small-wan" << "vae/config.json" << "latents_std" << "";
        QTest::newRow("the vocabulary")
            << "text2video, LoRA" << "shapes" << "tokenizer/merges.txt" << "" << "";
        QTest::newRow("the weights") << "text2video, LoRA" << "shapes" << vaeWeights << "" << "";
    }

    void aChangedModelIsRefusedByEveryCommand() {
        QFETCH(QString, recipe);
        QFETCH(QString, model);
        QFETCH(QString, file);
        QFETCH(QString, key);
        QFETCH(QString, value);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const std::string copy = copyModel(model.toStdString(), scratch / "model");
        QCOMPARE(trainCase(recipe.toStdString(), run.root(), {copy}).status, 0);

        const fs::path changed = scratch / "model" / file.toStdString();
        std::string named = key.isEmpty() ? file.toStdString() : key.toStdString();
        if (file == vaeWeights) {
            changeLastTensor(changed);
            named = "frozen weights";
        } else if (key.isEmpty()) {
            TextList lines = split(trimmed(readText(changed)), '\n');
            lines.pop_back();
            writeAtomically(changed, fmt::format("{}\n", fmt::join(lines, "\n")));
        } else if (value.isEmpty()) {
            auto numbers = JsonFile(changed).get<std::vector<double>>(named);
            numbers.at(0) *= 2;
            setField(changed, named, numbers);
        } else {
            setField(changed, named, parseJson(value.toStdString()));
        }
        const fs::path out = scratch / "out";
        for (const TextList& command :
             {TextList{"train", run.config(), "--run-dir", run.root(), "--set=train.steps=2"},
              TextList{"sample", run.root(), "--out", out},
              TextList{"export", run.root(), "--out", out, "--set=export.merge=true"}}) {
            const Outcome outcome = engine(command);
            QVERIFY2(outcome.status == 2, command[0].c_str());
            VERIFY_CONTAINS(outcome.err, named);
        }
    }

    void whatHasOnlyMovedIsAccepted() {
        const Scratch scratch;
        const RunFolder whole(scratch / "whole");
        const RunFolder run(scratch / "run");
        const TextList before{copyModel("shapes", scratch / "model"), copyClips(scratch, "clips", "x"),
                              "optimizer.schedule=constant"};
        trainDemo(whole, joined(before, {"train.steps=3"}));
        trainDemo(run, joined(before, {"train.steps=2"}));
        fs::rename(scratch / "model", scratch / "moved model");
        fs::rename(scratch / "clips", scratch / "moved clips");
        setField(scratch / "moved model/unet/config.json", "_diffusers_version", "9.9");  // and laid out anew
        const TextList after = joined(before, {"model.path=" + (scratch / "moved model").string(),
                                               "data.path=" + (scratch / "moved clips").string()});
        QCOMPARE(trainDemo(run, joined(after, {"train.steps=2"})), ExitCode::Done);
        QCOMPARE(trainDemo(run, joined(after, {"train.steps=3"})), ExitCode::Done);
        QVERIFY(sameState(run.checkpoint(3), whole.checkpoint(3)));
    }

    void anotherPathWithOtherContentIsRefused() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const std::string clips = copyClips(scratch, "clips", "x");
        trainDemo(run, {clips, "train.steps=1"});
        VERIFY_CONTAINS(complaint([&] { trainDemo(run, {copyClips(scratch, "other", "y")}); }),
                        "data.path: has other clips or captions");
        const std::string model = copyModel("shapes", scratch / "model");
        changeLastTensor(scratch / "model/unet/diffusion_pytorch_model.safetensors");  // all of which trains
        VERIFY_CONTAINS(complaint([&] { trainDemo(run, {clips, model}); }),
                        "model.path: its weights are not those that the run started from");
    }

    void locateRecordsOnlyPathsWithTheSameContent() {
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        trainDemo(
            run, {copyModel("shapes", scratch / "model"), copyClips(scratch, "clips", "x"), "train.steps=1"});
        fs::rename(scratch / "model", scratch / "moved");
        fs::rename(scratch / "clips", scratch / "moved clips");
        const auto locate = [&](const std::string& setting) {
            return engine({"locate", run.root(), "--set", setting});
        };
        QCOMPARE(locate("model.path=" + (scratch / "moved").string()).status, 0);
        QCOMPARE(engine({"export", run.root(), "--out", scratch / "out"}).status, 0);

        const std::string record = readText(run.config());
        VERIFY_CONTAINS(locate(copyClips(scratch, "other", "y")).err, "has other clips or captions");
        VERIFY_CONTAINS(locate("optimizer.lr=1").err, "optimizer.lr: is not a path");
        QCOMPARE(readText(run.config()), record);
        QCOMPARE(locate("data.path=" + (scratch / "moved clips").string()).status, 0);
        QCOMPARE(engine({"train", run.config(), "--run-dir", run.root(), "--set=train.steps=2"}).status, 0);
    }

    void aPlainLoraExportsWithoutItsBase_data() {
        QTest::addColumn<QString>("recipe");
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("targets");
        QTest::newRow("text2video") << "text2video, LoRA" << "shapes" << "['*']";
        QTest::newRow("animatediff") << "animatediff, LoRA" << "still-shapes" << "[]";
        QTest::newRow("Wan") << "wan, LoRA" << "small-wan" << "[]";
        QTest::newRow("distill, with convolutions") << "distill, stopped after it" << "small-sana" << "['*']";
    }

    void aPlainLoraExportsWithoutItsBase() {
        QFETCH(QString, recipe);
        QFETCH(QString, model);
        QFETCH(QString, targets);
        const Scratch scratch;
        const RunFolder run(scratch / "run");
        const Outcome trained =
            trainCase(recipe.toStdString(), run.root(),
                      {copyModel(model.toStdString(), scratch / "model"), "train.steps=2",
                       "model.lora_alpha=8", "model.lora_targets=" + targets.toStdString()});
        QVERIFY2(trained.status == 0, trained.err.c_str());

        Log log;
        const auto withBase = makeRecipe(loadConfig(recipeCatalog(), run.config()), log);
        bindCheckpoint(*withBase, run.checkpoint(2), readManifest(run.checkpoint(2)), WeightKind::Trained);
        loadNetworks(*withBase, Seed(), at::kCPU);
        fs::create_directory(scratch / "with");
        withBase->exportTo(scratch / "with", at::kFloat);

        fs::remove_all(scratch / "model");
        const Outcome outcome =
            engine({"export", run.root(), "--weights=trained", "--out", scratch / "without"});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        QVERIFY(fs::exists(scratch / "without/pytorch_lora_weights.safetensors"));
        const Outcome difference = runProgram("diff", {"-r", scratch / "with", scratch / "without"});
        QVERIFY2(difference.status == 0, difference.out.c_str());
    }
};

REGISTER_TEST(TestRunInputs)

}  // namespace tst_run_inputs

#include "tst_run_inputs.moc"
