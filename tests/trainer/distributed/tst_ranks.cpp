// Several ranks must train as one does.

#include "tests/support/ranks.h"

namespace tst_ranks {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr std::array strategies{"ddp", "zero2", "full", "hybrid"};

// Small clips, and a rate at which a wrong gradient shows in the next loss.
TextList small(const TextList& more) {
    return joined({"data.frames=2", "data.width=32", "data.height=32", "optimizer.warmup_steps=0",
                   "optimizer.clip_norm=0.05", "model.dropout=0.1"},
                  more);
}

double gapIn(const char* metric, const RunFolder& a, const RunFolder& b) {
    return largestRelativeGap(column(a, metric), column(b, metric));
}

Tensor flattened(const fs::path& file) {
    std::vector<Tensor> parts;
    for (const auto& entry : TensorFile(file).readAll())
        parts.push_back(entry.second.flatten().to(at::kDouble));
    return at::cat(parts);
}

/// How far apart the weights of two runs are at step `to`, against how far they have come since `from`.
double driftIn(const std::string& file, const RunFolder& a, const RunFolder& b, int64_t from, int64_t to) {
    const Tensor end = flattened(b.checkpoint(to) / file);
    return ((flattened(a.checkpoint(to) / file) - end).norm() /
            (end - flattened(b.checkpoint(from) / file)).norm())
        .item<double>();
}

}  // namespace

#define VERIFY_BELOW(value, bound) QVERIFY2((value) < (bound), fmt::format("it is {}", value).c_str())

class TestRanks : public QObject {
    Q_OBJECT

    Scratch references_;
    std::map<TextList, RunFolder> trained_;

    const RunFolder& onOneRank(const TextList& settings) {
        if (!trained_.contains(settings)) {
            trained_.emplace(settings, finishedRun(references_ / std::to_string(trained_.size()),
                                                   joined(onRanks(1), settings)));
        }
        return trained_.at(settings);
    }

private Q_SLOTS:
    void everySplitOfABatchGivesTheSameLosses_data() {
        QTest::addColumn<TextList>("ranks");
        for (const std::string strategy : strategies) {
            QTest::addRow("1 under %s", strategy.c_str()) << onRanks(1, strategy);
            for (const char* kind : {"threads", "processes"}) {
                for (const int count : {2, 4})
                    QTest::addRow("%d %s under %s", count, kind, strategy.c_str())
                        << onRanks(count, strategy, kind);
            }
        }
    }

    void everySplitOfABatchGivesTheSameLosses() {
        QFETCH(TextList, ranks);
        const Scratch scratch;
        const TextList settings = small({"train.steps=20"});
        const RunFolder run = finishedRun(scratch.path(), joined(ranks, settings));
        QCOMPARE(readMetrics(run).size(), 20);
        qInfo("losses within %.0e", gapIn("loss", run, onOneRank(settings)));
        VERIFY_BELOW(gapIn("loss", run, onOneRank(settings)), 1e-4);
        VERIFY_BELOW(gapIn("grad_norm", run, onOneRank(settings)), 1e-3);
        QVERIFY(std::ranges::min(column(run, "grad_norm")) > 0.05);  // so every update was clipped
        QCOMPARE(column(run, "epoch"), column(onOneRank(settings), "epoch"));
    }

    void theOptionsWorkUnderEachStrategy_data() {
        QTest::addColumn<TextList>("ranks");
        for (const std::string strategy : strategies) {
            QTest::newRow(strategy.c_str())
                << joined(onRanks(strategy == "hybrid" ? 4 : 2, strategy),
                          {"parallel.offload_ema=true", "parallel.offload_frozen=true"});
        }
    }

    void theOptionsWorkUnderEachStrategy() {
        QFETCH(TextList, ranks);
        const Scratch scratch;
        const TextList settings =
            small({"train.steps=4", "checkpoint.at=[1]", "train.accumulate=2", "optimizer.kind=adamw8bit",
                   "train.activation_checkpointing=true", "ema.decay=0.5", "validation.clips=3",
                   "cache.mode=off", "optimizer.freeze=[attn2, down_blocks.0.]"});
        const RunFolder run = finishedRun(scratch.path(), joined(ranks, settings));
        const RunFolder& alone = onOneRank(settings);
        for (const char* metric : {"loss", "grad_norm", "val_loss"})
            VERIFY_BELOW(gapIn(metric, run, alone), 1e-3);
        for (const char* file : {"unet.safetensors", "unet.ema.safetensors"})
            VERIFY_BELOW(driftIn(file, run, alone, 1, 4), 0.05);
        const fs::path state = "optimizer-denoiser.safetensors";
        QCOMPARE(fs::file_size(run.checkpoint(4) / state), fs::file_size(alone.checkpoint(4) / state));
    }

    void anOverflowIsSkippedOnAllRanks_data() { theOptionsWorkUnderEachStrategy_data(); }

    void anOverflowIsSkippedOnAllRanks() {
        QFETCH(TextList, ranks);
        const Scratch scratch;
        const TextList settings =
            small({"train.precision=fp16", "data.frames=1", "data.width=16", "data.height=16"});
        const RunFolder run = finishedRun(scratch.path(), joined(ranks, joined(settings, {"train.steps=1"})));
        Manifest manifest = readManifest(run.checkpoint(1));
        manifest.counters.at("denoiser.loss_scale") = 0x1p26;
        fs::remove(run.checkpoint(1) / "manifest.json");
        finalizeCheckpoint(run.checkpoint(1), manifest);

        finishedRun(scratch.path(), joined(ranks, joined(settings, {"train.steps=2"})));
        const MetricsRow last = readMetrics(run).back();
        QVERIFY(last["skipped"] > 0 && std::isfinite(last["grad_norm"]));
        QVERIFY(last["loss_scale"] < 0x1p26);
        QVERIFY(flattened(run.checkpoint(2) / "unet.safetensors").isfinite().all().item<bool>());
        VERIFY_BELOW(
            std::abs(readMetrics(run).front()["grad_norm"] /
                         readMetrics(onOneRank(joined(settings, {"train.steps=1"}))).front()["grad_norm"] -
                     1),
            2e-2);
    }

    void aCheckpointContinuesUnderOtherRanksAndStrategies() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const TextList settings =
            small({"optimizer.schedule=constant", "ema.decay=0.5", "checkpoint.every=2"});
        int steps = 0;
        for (const TextList& ranks : {onRanks(4, "full"), onRanks(2, "zero2", "processes"), onRanks(1),
                                      onRanks(4, "hybrid"), onRanks(2, "ddp")})
            finishedRun(run.root(),
                        joined(joined(ranks, settings), {fmt::format("train.steps={}", steps += 2)}));
        const RunFolder& alone = onOneRank(joined(settings, {"train.steps=10"}));
        VERIFY_BELOW(gapIn("loss", run, alone), 1e-4);
        VERIFY_BELOW(driftIn("unet.ema.safetensors", run, alone, 2, 10), 0.02);
    }

    void previewsAreSharedOutUnevenly_data() {
        QTest::addColumn<TextList>("ranks");
        QTest::newRow("two sharded ranks") << onRanks(2, "full", "processes");
        QTest::newRow("more ranks than prompts") << onRanks(4, "hybrid");
    }

    void previewsAreSharedOutUnevenly() {
        QFETCH(TextList, ranks);
        const Scratch scratch;
        const TextList settings =
            small({"train.steps=1", "preview.every=1", "preview.batch_size=1", "ema.decay=0.5",
                   "preview.prompts=[a red circle, a blue square, a green circle]"});
        // With an empty cache, the ranks share the encoding out too.
        const RunFolder run = finishedRun(
            scratch / "run", joined(joined(ranks, settings), {"cache.path=" + (scratch / "cache").string()}));
        const fs::path expected = onOneRank(settings).sample(1);
        QCOMPARE(readText(run.sample(1) / "index.json"), readText(expected / "index.json"));
        int videos = 0;
        for (const fs::path& file : fs::directory_iterator(expected)) {
            if (file.extension() != ".mp4") continue;
            const auto pixels = [](const fs::path& video) {
                return at::tensor(pixelsOf(video)).to(at::kFloat);
            };
            VERIFY_BELOW((pixels(run.sample(1) / file.filename()) - pixels(file)).abs().mean().item<double>(),
                         1);
            ++videos;
        }
        QCOMPARE(videos, 3);
    }

    void badInputIsNamedOnceAndLeavesNoFolder_data() {
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<QString>("message");
        QTest::newRow("threads") << joined(onRanks(2), {"optimizer.freeze=[nothing]"}) << "matches no tensor";
        QTest::newRow("processes") << joined(onRanks(2, "full", "processes"), {"optimizer.freeze=[nothing]"})
                                   << "matches no tensor";
        QTest::newRow("uneven sets") << joined(onRanks(4, "hybrid"), {"parallel.shard_size=3"})
                                     << "must divide the 4 ranks";
    }

    void badInputIsNamedOnceAndLeavesNoFolder() {
        QFETCH(TextList, settings);
        QFETCH(QString, message);
        const Scratch scratch;
        const Outcome outcome = engine(demoArguments("train", scratch / "run", settings));
        VERIFY_EXIT(outcome, 2);
        QCOMPARE(QString::fromStdString(outcome.err).count(message), 1);
        QVERIFY(!fs::exists(scratch / "run"));
    }
};

REGISTER_TEST(TestRanks)

}  // namespace tst_ranks

#include "tst_ranks.moc"
