#include "tests/support/runs.h"
#include "tests/support/video_models.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/distill/dmd.h"
#include "trainer/weights/forward_context.h"

namespace tst_distill_oracle {

using namespace reelsmith;
using namespace reelsmith::distill;
using namespace reelsmith::testing;

namespace {

Config settings(const TextList& overrides = {}) {
    return loadConfig(recipeCatalog(), inSource("configs/distill/self-forcing.yaml"),
                      joined({"data.path=" + inSource("README.md").string()}, overrides));
}

NamedTensors under(const std::string& prefix, const NamedTensors& tensors) {
    NamedTensors part;
    for (const auto& [name, tensor] : tensors) {
        if (name.starts_with(prefix)) part[name.substr(prefix.size())] = tensor;
    }
    return part;
}

bool hasGradients(const LoadedTransformer& model) {
    return std::ranges::any_of(model.parameters.tensors(),
                               [](const auto& entry) { return entry.second.grad().defined(); });
}

struct Case {
    std::string name;
    TextList settings;
    std::string teacher;
    int64_t frames;
    Shape exits;
};

}  // namespace

class TestDistillOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void lossesMatchTheFormulas_data() {
        QTest::addColumn<Case>("what");
        QTest::addColumn<bool>("recomputes");
        const TextList options{"rollout.remembered_chunks=1", "rollout.finish_before_caching=true",
                               "rollout.cache_timestep=100"};
        for (const Case& what :
             {Case{"plain", {}, "teacher", 5, {2, 2}}, Case{"options", options, "wan", 5, {1, 0}},
              Case{"long", {}, "teacher", 9, {3, 3, 3, 3}}}) {
            for (const bool recomputes : {false, true})
                QTest::addRow("%s%s", what.name.c_str(), recomputes ? ", recomputed" : "")
                    << what << recomputes;
        }
    }

    void lossesMatchTheFormulas() {
        QFETCH(Case, what);
        QFETCH(bool, recomputes);
        const NamedTensors expected = fixtureTensors("video/matching-" + what.name);
        const Config config = settings(joined({"rollout.chunk=2"}, what.settings));
        const Schedule schedule(config);
        const LoadedTransformer generator("sana/transformer");
        const LoadedTransformer critic("critic/transformer");
        const LoadedTransformer teacher(what.teacher + "/transformer");
        const auto reencode = [](const Tensor& latents) { return latents.mean(1, /*keepdim=*/true); };
        const Dmd dmd({generator.sana(), *critic.network, *teacher.network, reencode}, schedule,
                      DmdOptions::from(config), 5);
        const Dmd::Inputs inputs{expected.at("text"), expected.at("teacher_text"), expected.at("negative"),
                                 expected.contains("first_frame") ? expected.at("first_frame") : Tensor()};
        const Dmd::Draws draws{
            what.frames, what.exits, {412.6, 953.2}, [&](const std::string& name, int64_t) {
                return expected.at("noise." + name);
            }};
        const ForwardContext context({.gradientCheckpointing = recomputes});

        const Losses ofGenerator = dmd.generatorLosses(inputs, draws);
        ofGenerator.at("loss").backward();
        VERIFY_WITHIN(relativeError(ofGenerator.at("loss"), expected.at("generator.loss")), oracleTolerance);
        VERIFY_WITHIN(relativeError(ofGenerator.at("dmd_gradient"), expected.at("dmd_gradient")),
                      oracleTolerance);
        QVERIFY(!hasGradients(critic) && !hasGradients(teacher));

        const Tensor ofCritic = dmd.criticLosses(inputs, draws).at("loss");
        ofCritic.backward();
        VERIFY_WITHIN(relativeError(ofCritic, expected.at("critic.loss")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(critic.parameters, under("critic.", expected)), oracleTolerance);
        // Only now, so that it also shows that the critic's loss has added nothing.
        VERIFY_WITHIN(worstGradientError(generator.parameters, under("generator.", expected)),
                      oracleTolerance);
    }

    void timestepsSnapToTheLevelsOfDiffusers() {
        const Schedule schedule(settings());
        const Tensor table = fixtureTensors("video/levels").at("shift 7").to(at::kDouble);
        for (int timestep = 0; timestep <= 1000; timestep += 7) {
            const auto nearest = table[(table - timestep / 1000.0).abs().argmin()].item<double>();
            QVERIFY2(std::abs(schedule.sigma(timestep) - nearest) < 1e-6, std::to_string(timestep).c_str());
        }
        QCOMPARE(schedule.sigma(1000), 1.0);
        QVERIFY(std::abs(schedule.sigma(727) - 0.727410) < 1e-6);
    }

    void stepsAreCheckedAndWarped() {
        const Config warped = settings({"rollout.timesteps=[1000, 500, 0]", "rollout.warp=true"});
        QCOMPARE(Schedule(warped).timesteps(), (std::vector{1000.0, 875.0}));
        for (const std::string bad : {"[]", "[0]", "[500, 500]", "[500, 900]", "[500, 0, 0]"})
            VERIFY_CONTAINS(complaint([&] { Schedule(settings({"rollout.timesteps=" + bad})).timesteps(); }),
                            "each below the one before");
    }

    void scoreTimestepsKeepTheirBounds_data() {
        QTest::addColumn<TextList>("overrides");
        QTest::addColumn<double>("least");
        QTest::addColumn<double>("most");
        QTest::newRow("as released") << TextList{} << 20.0 << 980.0;
        QTest::newRow("a least one") << TextList{"diffusion.least_timestep=500"} << 2500 / 3.0 << 980.0;
        QTest::newRow("from the exit to the first step")
            << TextList{"diffusion.least_timestep=exit", "diffusion.below_first_step=true",
                        "rollout.timesteps=[501, 250]"}
            << 625.0 << 2500 / 3.0;
    }

    void scoreTimestepsKeepTheirBounds() {
        QFETCH(TextList, overrides);
        const Schedule schedule(settings(overrides));
        std::set<double> drawn;
        for (int64_t i = 0; i < 20'000; ++i) drawn.insert(schedule.sampleScoreTimestep(Seed(i), 1));
        QTEST(*drawn.begin(), "least");
        QTEST(*drawn.rbegin(), "most");
    }

    void theFirstChunkTakesWhatIsLeftOver() {
        const RolloutOptions options = RolloutOptions::from(settings());
        QCOMPARE(options.chunkLengths(21), (Shape{11, 10}));
        QCOMPARE(options.chunkLengths(39), (Shape{19, 10, 10}));
        QCOMPARE(options.chunkLengths(4), Shape{4});
    }

    void lengthsAndExitsAreDrawnAsAsked_data() {
        QTest::addColumn<size_t>("patterns");  // of exits, in videos of two chunks
        QTest::newRow("shared") << size_t{4};
        QTest::newRow("per_chunk") << size_t{16};
        QTest::newRow("last") << size_t{1};
    }

    void lengthsAndExitsAreDrawnAsAsked() {
        const Config config = settings({std::string("rollout.exit=") + QTest::currentDataTag()});
        const Schedule schedule(config);
        const LoadedTransformer model("sana/transformer");
        const Dmd dmd({model.sana(), model.sana(), model.sana()}, schedule, DmdOptions::from(config), 21);
        std::set<int64_t> lengths;
        std::set<Shape> exits;
        for (int64_t i = 0; i < 1000; ++i) {
            const Dmd::Draws draws =
                dmd.draw(Seed(i), {Seed(-i)}, dmd.drawLength(Seed(i), 45), /*hasFirstFrame=*/false);
            lengths.insert(draws.frames);
            if (draws.frames == 21) exits.insert(draws.exitSteps);
        }
        QCOMPARE(lengths, (std::set<int64_t>{21, 31, 41}));
        QCOMPARE(dmd.longestRollout(45), 41);
        QTEST(exits.size(), "patterns");
        QVERIFY(exits.contains({3, 3}));
    }
};

REGISTER_TEST(TestDistillOracle)

}  // namespace tst_distill_oracle

#include "tst_distill_oracle.moc"
