// Other trainers' LoRAs, and weights that cannot be used, through whole commands.

#include <regex>

#include "tests/support/oracle.h"
#include "tests/support/runs.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/weights/files/safetensors.h"

namespace tst_foreign_weights {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr std::string_view ggufStart("GGUF\3\0\0\0", 8);

/// `command` on the Wan demo, cut short.
Outcome onWan(TextList command, const TextList& settings) {
    command.insert(command.begin() + 1, inSource("configs/demo/wan.yaml"));
    for (const std::string& setting :
         joined({"devices=cpu", "data.frames=5", "train.steps=1", "train.batch_size=1", "cache.mode=off",
                 "optimizer.warmup_steps=0", "optimizer.schedule=constant", "preview.every=0",
                 "preview.steps=1", "preview.prompts=[a ring]"},
                settings))
        command.insert(command.end(), {"--set", setting});
    return engine(command);
}

/// Adapters of the first two blocks' queries, in which each rank adds 1/4096 to every weight.
NamedTensors queryAdapters(int64_t firstRank, int64_t secondRank) {
    NamedTensors tensors;
    for (const auto& [block, rank] : {std::pair(0, firstRank), std::pair(1, secondRank)}) {
        const std::string layer = fmt::format("lora_unet__blocks_{}_self_attn_q.", block);
        tensors[layer + "lora_down.weight"] = at::full({rank, 96}, 1.0 / 64);
        tensors[layer + "lora_up.weight"] = at::full({96, rank}, 1.0 / 64);
    }
    return tensors;
}

/// A matrix of the exported adapter of a block's query.
Tensor exported(const fs::path& folder, int block, const char* matrix) {
    return TensorFile(folder / "pytorch_lora_weights.safetensors")
        .read(fmt::format("transformer.blocks.{}.attn1.to_q.{}", block, matrix));
}

double gainError(const fs::path& folder, int block, double expected) {
    return relativeError(exported(folder, block, loraB).mm(exported(folder, block, loraA)),
                         at::full({96, 96}, expected));
}

}  // namespace

class TestForeignWeights : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void paddedRanksAddNothingAndLearn() {
        const Scratch scratch;
        writeSafetensors(scratch / "lora", queryAdapters(5, 8), {{"lora_alpha", "2"}});
        const TextList start{"model.lora_start=" + (scratch / "lora").string()};
        QCOMPARE(onWan({"export", "--out", scratch / "before"}, start).status, 0);
        for (const int block : {0, 1}) VERIFY_WITHIN(gainError(scratch / "before", block, 2.0 / 4096), 1e-6);
        QVERIFY(!exported(scratch / "before", 0, loraB).slice(1, 5).any().item<bool>());

        QCOMPARE(onWan({"train", "--run-dir", scratch / "run"}, start).status, 0);
        QCOMPARE(engine({"export", scratch / "run", "--out", scratch / "after"}).status, 0);
        QVERIFY(exported(scratch / "after", 0, loraB).slice(1, 5).any(0).all().item<bool>());
    }

    void anOlderRunKeepsTheStrengthThatItTrainedWith() {
        const Scratch scratch;
        writeSafetensors(scratch / "lora", queryAdapters(8, 8), {{"alpha", "2"}});
        const TextList start{"model.lora_start=" + (scratch / "lora").string(),
                             "optimizer.freeze=[blocks.0.]"};
        const RunFolder run(scratch / "run");
        QCOMPARE(
            onWan({"train", "--run-dir", run.root()}, joined(start, {"model.lora_file_alpha=rank"})).status,
            0);
        const Manifest manifest = readManifest(run.checkpoint(1));
        for (const fs::path& file :
             {run.config(), run.checkpoint(1) / "config.yaml"})  // the key did not exist
            writeAtomically(
                file, std::regex_replace(readText(file), std::regex("\n  lora_file_alpha: [^\n]*"), ""));
        fs::remove(run.checkpoint(1) / "manifest.json");
        finalizeCheckpoint(run.checkpoint(1), manifest);

        QCOMPARE(engine({"export", run.root(), "--out", scratch / "first"}).status, 0);
        const Outcome continued = onWan({"train", "--run-dir", run.root()}, joined(start, {"train.steps=2"}));
        QVERIFY2(continued.status == 0, continued.err.c_str());
        VERIFY_CONTAINS(readText(run.log()), "model.lora_file_alpha is legacy");
        QCOMPARE(engine({"export", run.root(), "--out", scratch / "second"}).status, 0);
        for (const char* name : {"first", "second"})
            VERIFY_WITHIN(gainError(scratch / name, 0, 8.0 / 4096), 1e-6);
    }

    void refusesValuesThatAreNotFinite_data() {
        QTest::addColumn<QString>("part");
        for (const char* part : {"lora_start", "transformer", "vae", "text_encoder"})
            QTest::newRow(part) << part;
    }

    void refusesValuesThatAreNotFinite() {
        const std::string part = QTest::currentDataTag();
        const Scratch scratch;
        fs::copy(inSource("resources/models/small-wan"), scratch / "model", fs::copy_options::recursive);
        TextList settings{"model.path=" + (scratch / "model").string()};
        fs::path file = scratch / "model" / part /
                        (part == "text_encoder" ? "model" : "diffusion_pytorch_model") += ".safetensors";
        if (part == "lora_start") {
            writeSafetensors(file = scratch / "lora", queryAdapters(8, 8));
            settings.push_back("model.lora_start=" + file.string());
        }
        NamedTensors tensors = TensorFile(file).readAll();
        tensors.begin()->second.view(-1)[-1] = part == "vae" ? INFINITY : NAN;
        writeSafetensors(file, tensors);
        for (const TextList& command : {TextList{"check"}, TextList{"train", "--run-dir", scratch / "run"},
                                        TextList{"sample", "--out", scratch / "videos"}}) {
            const Outcome outcome = onWan(command, settings);
            VERIFY_CONTAINS(outcome.err,
                            fmt::format("{} cannot be used: its tensor {} has values that are not finite",
                                        file.string(), tensors.begin()->first));
            QCOMPARE(outcome.status, 2);
        }
        QVERIFY(readMetrics(RunFolder(scratch / "run")).empty());
    }

    void callsGgufThatInEverySetting() {
        const Scratch scratch;
        const fs::path file = scratch.write("quantised/model-Q4_0", ggufStart);
        scratch.write("quantised/README.md", "");
        Log log;
        for (const RecipeCase& each : recipeCases()) {
            const Config config = loadConfig(recipeCatalog(), each.file(), each.settings);
            for (const Setting& setting : config.schema().settings) {
                if (!setting.isPath() || setting.section() != "model") continue;
                for (const fs::path& path : {file, file.parent_path()}) {
                    VERIFY_CONTAINS(
                        complaint([&] { makeRecipe(config.with(setting.key, path.string()), log); }),
                        fmt::format("{}: {} is a GGUF file", setting.key, file.string()));
                }
            }
        }
    }

    void callsGgufThatInsideAModel() {
        for (const char* name : {"wan-Q8_0.gguf", "diffusion_pytorch_model.safetensors"}) {
            const Scratch scratch;
            fs::copy(inSource("resources/models/small-wan"), scratch.path(), fs::copy_options::recursive);
            fs::remove(scratch / "transformer/diffusion_pytorch_model.safetensors");
            scratch.write(fs::path("transformer") / name, ggufStart);
            const Outcome outcome = onWan({"check"}, {"model.path=" + scratch.path().string()});
            VERIFY_CONTAINS(outcome.err, name);
            VERIFY_CONTAINS(outcome.err, "is a GGUF file");
        }
    }

    void explainsThePathsOfCommands() {
        const Scratch scratch;
        const std::string miswritten = scratch / "$WORK/a";
        for (const Outcome& outcome :
             {onWan({"train", "--run-dir", miswritten}, {}), onWan({"export", "--out", miswritten}, {}),
              onWan({"sample", "--out", miswritten}, {}),
              onWan({"sample", "--out", scratch / "videos"}, {"model.lora_start=" + miswritten}),
              engine({"sample", miswritten}), engine({"control", miswritten, "stop"}),
              engine({"branch", scratch.path(), "--run-dir", miswritten})}) {
            VERIFY_CONTAINS(outcome.err, "$WORK is not expanded");
            QCOMPARE(outcome.status, 2);
        }
        QVERIFY(fs::is_empty(scratch.path()));
    }
};

REGISTER_TEST(TestForeignWeights)

}  // namespace tst_foreign_weights

#include "tst_foreign_weights.moc"
