// From the settings of animatediff and users' files to the right UNet, or to a refusal.

#include "tests/support/motion.h"
#include "trainer/dataloader/cache/encoding_cache.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/animatediff/motion_unet.h"
#include "trainer/recipes/animatediff/variant.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora_files.h"
#include "trainer/weights/state_dict.h"

namespace tst_motion_files_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

struct Built {
    explicit Built(const TextList& settings)
        : config(motionConfig(settings)), unet(config, fs::path(config.text("model.path")) / "unet", log) {}

    Tensor run(const NamedTensors& inputs) {
        unet.parameters().residency().load(at::kCPU, Seed());
        for (const auto& [name, tensor] : unet.parameters().tensors())
            tensor.requires_grad_(unet.parameters().isTrainable(name));
        return unet(inputs.at("latents"), inputs.at("timesteps"), inputs.at("text"));
    }

    double errorAgainst(const std::string& name) {
        const NamedTensors expected = fixtureTensors("motion/" + name);
        return relativeError(run(expected), expected.at("output"));
    }

    std::string logged;
    Log log{[this](Log::Level /*level*/, const std::string& line) { logged += line + "\n"; }};
    Config config;
    animatediff::MotionUnet unet;
};

std::string startFrom(const std::string& name) {
    return motionFile("motion_module", name);
}

/// A copy of one of the fixtures, changed by `edit`.
std::string edited(const Scratch& scratch, const std::string& name,
                   const std::function<void(NamedTensors&)>& edit) {
    NamedTensors tensors = TensorFile(fixture("motion") / name).readAll();
    edit(tensors);
    writeSafetensors(scratch / "edited.safetensors", tensors);
    return scratch / "edited.safetensors";
}

}  // namespace

class TestMotionFilesOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aModuleForAnotherBaseIsRefused() {
        Log log([](Log::Level /*level*/, const std::string& /*line*/) {});
        const auto fit = [&](int64_t baseText, std::optional<int64_t> noted, const char* allowed) {
            UNetMotionConfig base;
            base.textWidth = baseText;
            const MotionModuleInfo v3{.positions = 32, .textWidth = noted, .pooled = false};
            const Config config =
                motionConfig({startFrom("v3.ckpt"), std::string("model.other_base=") + allowed});
            return complaint([&] { animatediff::withMotion(base, config, v3, log); });
        };
        VERIFY_CONTAINS(fit(1024, {}, "false"),
                        "for Stable Diffusion 1.5, but model.path is Stable Diffusion 2");
        VERIFY_CONTAINS(fit(768, 1024, "false"), "model.motion_module: is for Stable Diffusion 2");
        QCOMPARE(fit(768, {}, "false"), "nothing thrown");
        QCOMPARE(fit(1024, 1024, "false"), "nothing thrown");
        QCOMPARE(fit(1024, {}, "true"), "nothing thrown");
    }

    void recognisesTheVariant_data() {
        QTest::addColumn<std::string>("variant");
        QTest::addColumn<TextList>("settings");
        for (const std::string variant : {"v1", "v2", "v3", "deep"}) {
            const std::string base = motionFile("path", variant == "v2" ? "sd2" : "sd1");
            QTest::addRow("%s, original", variant.c_str())
                << variant << TextList{base, startFrom(variant + ".ckpt")};
            QTest::addRow("%s, diffusers", variant.c_str()) << variant << TextList{base, startFrom(variant)};
        }
        QTest::newRow("a checkpoint of the original trainer")
            << std::string("v1") << TextList{motionFile("unet", "checkpoint.ckpt"), "model.variant=v1"};
    }

    void recognisesTheVariant() {
        QFETCH(std::string, variant);
        QFETCH(TextList, settings);
        settings.emplace_back("model.train=all");
        Built built(settings);
        const NamedTensors expected = fixtureTensors("motion/" + variant);
        const Tensor output = built.run(expected);
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(built.unet.parameters(), output, expected), oracleTolerance);
    }

    void theWrongNormsAreAllowedButWarnedOf() {
        Built built({startFrom("v1.ckpt"), "model.resnet_norm=per_frame"});
        VERIFY_CONTAINS(built.logged,
                        "model.resnet_norm asks for per-frame resnet norms, but the motion modules were "
                        "trained with pooled");
        QVERIFY(built.errorAgainst("v1") > 100 * oracleTolerance);
        VERIFY_CONTAINS(Built({startFrom("v3")}).logged, "v1 looks the same once converted");
    }

    void aStretchedModuleIsStillRecognisedAfterExport() {
        Built built({startFrom("v1.ckpt"), "model.positions=32", "data.frames=32"});
        VERIFY_CONTAINS(built.logged,
                        "v1, with no mid module, pooled resnet norms and 32 positions, stretched from 24");
        ParameterSet& parameters = built.unet.parameters();
        parameters.residency().load(at::kCPU, Seed());
        const std::string table =
            "down_blocks.1.motion_modules.0.temporal_transformer.transformer_blocks.0.attention_blocks.1.pos_"
            "encoder.pe";
        QVERIFY(parameters.tensor(table).equal(
            resizePositions(fixtureTensors("motion/stretched").at("stored"), 32)));

        const Scratch scratch;
        writeMotionModules(scratch.path(), stateDict(parameters, at::kFloat, UNetMotionModel::isMotionKey),
                           built.unet.config());
        for (const char* name : {"motion_module.safetensors", "motion_adapter"}) {
            Built again({startFrom(scratch / name)});
            QCOMPARE(again.logged,
                     "Stored motion modules: v1, with no mid module, pooled resnet norms and 32 positions\n");
            QVERIFY(again.unet.parameters().loader().read(table).equal(parameters.tensor(table)));
        }
    }

    void mergesLoras_data() {
        QTest::addColumn<std::string>("lora");
        QTest::newRow("original") << std::string("motion-lora.ckpt");
        QTest::newRow("diffusers") << std::string("motion-lora");
    }

    void mergesLoras() {
        QFETCH(std::string, lora);
        Built built({startFrom("v3.ckpt"), motionFile("motion_lora", lora), "model.motion_lora_strength=0.5",
                     motionFile("domain_adapter", "domain-adapter.ckpt"),
                     "model.domain_adapter_strength=0.8"});
        VERIFY_WITHIN(built.errorAgainst("with-loras"), oracleTolerance);
        QVERIFY(digest(built.unet.parameters()) != digest(Built({startFrom("v3.ckpt")}).unet.parameters()));
    }

    void theAlphaBesideALorasTensorsScalesIt() {
        const Scratch scratch;
        const NamedTensors tensors = TensorFile(fixture("motion/motion-lora.ckpt")).readAll();
        const int64_t rank = tensors.begin()->second.size(0);
        writeSafetensors(scratch / "header", tensors,
                         {{"lora_adapter_metadata", dumpJson({{"unet.lora_alpha", 2 * rank}})}});
        const auto error = [](const std::string& lora, const TextList& settings) {
            TextList all{
                startFrom("v3.ckpt"), motionFile("motion_lora", lora), "model.motion_lora_strength=0.25",
                motionFile("domain_adapter", "domain-adapter.ckpt"), "model.domain_adapter_strength=0.8"};
            all.insert(all.end(), settings.begin(), settings.end());
            return Built(all).errorAgainst("with-loras");
        };
        for (const std::string& lora : TextList{scratch / "header", "alpha-on-top.ckpt",
                                                "alpha-in-config.ckpt", "alpha-by-layer.ckpt"}) {
            VERIFY_WITHIN(error(lora, {}), oracleTolerance);
            VERIFY_WITHIN(error(lora, {"model.lora_file_alpha=legacy", "model.motion_lora_strength=0.5"}),
                          oracleTolerance);
        }
    }

    void aLorasAlphaScalesIt() {
        const Scratch scratch;
        const std::string lora = edited(scratch, "motion-lora.ckpt", [](NamedTensors& tensors) {
            for (const auto& [name, tensor] : std::exchange(tensors, {})) {
                const std::string ours = toPeftKey(name);
                const std::string layer = ours.substr(0, ours.find("lora_"));
                tensors[layer + (ours.ends_with(loraB) ? "lora_up.weight" : "lora_down.weight")] = tensor;
                tensors[layer + "alpha"] = at::scalar_tensor(1.5);  // half the rank
            }
        });
        Built built({startFrom("v3.ckpt"), motionFile("motion_lora", lora),
                     motionFile("domain_adapter", "domain-adapter.ckpt"),
                     "model.domain_adapter_strength=0.8"});
        VERIFY_WITHIN(built.errorAgainst("with-loras"), oracleTolerance);
    }

    void refusesByName_data() {
        QTest::addColumn<TextList>("settings");
        QTest::addColumn<std::string>("message");
        const auto row = [](const char* name, const TextList& settings, const std::string& message) {
            QTest::newRow(name) << settings << message;
        };
        row("more frames than positions", {startFrom("v1.ckpt"), "data.frames=25"},
            "data.frames: is 25, but the motion modules have 24 positions");
        row("another base",
            {startFrom("v3.ckpt"), "model.motion_heads=4",
             "model.path=" + inSource("resources/models/still-shapes").string()},
            "v3.ckpt does not fit the motion modules of this base model. Misshapen tensors");
        row("a variant without the mid module", {startFrom("v2.ckpt"), "model.variant=v3"},
            "model.variant: has no mid module");
        row("a mid module that is not stored", {startFrom("v3.ckpt"), "model.mid_module=true"},
            "model.mid_module: has a mid module");
        row("no sign of the variant", {motionFile("unet", "checkpoint.ckpt")},
            "model.variant: cannot be recognised");
        row("other heads", {startFrom("v3"), "model.motion_heads=4"}, "model.motion_heads: is 4, but");
        row("heads that do not divide", {"model.motion_heads=5"},
            "model.motion_heads: 5 heads do not divide");
        row("a LoRA as the module", {startFrom("motion-lora.ckpt")}, "give it as model.motion_lora");
        row("a module as the LoRA", {startFrom("v3.ckpt"), motionFile("motion_lora", "v3.ckpt")},
            "v3.ckpt holds no LoRA");
        row("a LoRA of nothing", {"model.lora_rank=4"}, "model.motion_module: is needed");
        row("another UNet", {motionFile("unet", "sd2/unet")},
            "proj_in.weight is [16, 16], not [16, 16, 1, 1]");
        row("images of several frames", {"model.train=image"}, "data.frames: must be 1");
        row("images with motion", {"model.train=image", "data.frames=1", startFrom("v3.ckpt")},
            "model.motion_module: has no place");
    }

    void refusesByName() {
        QFETCH(TextList, settings);
        QFETCH(std::string, message);
        VERIFY_CONTAINS(complaint([&] { Built{settings}; }), message);
    }

    void refusesIncompleteOrMisshapenFiles() {
        const Scratch scratch;
        const std::string key = "up_blocks.2.motion_modules.1.temporal_transformer.proj_out.bias";
        const std::string partial =
            edited(scratch, "v3.ckpt", [&](NamedTensors& tensors) { tensors.erase(key); });
        VERIFY_CONTAINS(complaint([&] { Built({startFrom(partial)}); }), "Missing tensors (1): " + key);

        const auto withLora = [&](const std::function<void(NamedTensors&)>& edit) {
            return complaint([&] {
                Built({startFrom("v3.ckpt"),
                       motionFile("motion_lora", edited(scratch, "motion-lora.ckpt", edit))});
            });
        };
        VERIFY_CONTAINS(withLora([](NamedTensors& tensors) { tensors.erase(tensors.rbegin()->first); }),
                        "to_v.weight has only half an adapter");
        VERIFY_CONTAINS(withLora([](NamedTensors& tensors) { tensors.begin()->second = at::ones({3, 5}); }),
                        "to_k.weight is [16, 16], not [16, 3] × [3, 5]");
        VERIFY_CONTAINS(withLora([](NamedTensors& tensors) { tensors.begin()->second.fill_(NAN); }),
                        "has values that are not finite");
        VERIFY_CONTAINS(withLora([](NamedTensors& tensors) { tensors["stray"] = at::ones({1}); }),
                        "stray is no part of an adapter");
    }
};

REGISTER_TEST(TestMotionFilesOracle)

}  // namespace tst_motion_files_oracle

#include "trainer/base/json.h"
#include "tst_motion_files_oracle.moc"
