#include "tests/support/mock_hub.h"
#include "tests/support/oracle.h"
#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/hub/hub.h"
#include "trainer/models/io/diffusers_configs.h"
#include "trainer/recipes/text2video/model_folder.h"
#include "trainer/weights/files/safetensors.h"

namespace tst_model_folder_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;
using text2video::ModelFolder;

namespace {

constexpr auto prompt = "Wow! Crème brûlée, 猫";
constexpr int64_t steps = 4;  // divides 1,000: otherwise diffusers can step to a level that it does not visit

ModelFolder openFolder(const std::string& path) {
    Log log;
    return {resolveModelPath(path, log), log};
}

NamedTensors readAs(const TensorFile& file, at::ScalarType type) {
    NamedTensors tensors = file.readAll();
    for (auto& entry : tensors) entry.second = entry.second.to(type);
    return tensors;
}

void exportAs(const ModelFolder& model, const fs::path& folder, at::ScalarType type) {
    model.writeDiffusers(folder, readAs(model.unetWeights(), type), readAs(model.vaeWeights(), type),
                         readAs(model.textWeights(), type), model.schedulerConfig().root());
}

/// An unguided video for `prompt`.
Tensor sampleVideo(const ModelFolder& model, const Tensor& noise) {
    std::array<ParameterSet, 3> parameters;
    const UNet3DConditionModel unet(Weights(parameters[0]), model.unetConfig());
    const AutoencoderKL vae(Weights(parameters[1]), model.vaeConfig());
    const ClipTextModel encoder(Weights(parameters[2]), model.textConfig());
    parameters[0].loader().bind(model.unetWeights());
    parameters[1].loader().bind(model.vaeWeights());
    parameters[2].loader().bind(model.textWeights());
    for (ParameterSet& set : parameters) set.residency().load(at::kCPU, Seed());

    const Tensor text =
        encoder(at::tensor(model.tokenizer()(prompt, model.textConfig().positions)).unsqueeze(0));
    const auto predict = [&](const Tensor& noisy, int64_t timestep) {
        return unet(noisy, at::tensor(timestep), text);
    };
    return vae.decode(DdimScheduler(model.schedulerConfig()).sample(noise, steps, 0, predict, {}) /
                      model.vaeConfig().scalingFactor);
}

nlohmann::json configsOf(const ModelFolder& model) {
    return {diffusersConfig(model.unetConfig()), diffusersConfig(model.vaeConfig()),
            diffusersConfig(model.textConfig())};
}

}  // namespace

class TestModelFolderOracle : public QObject {
    Q_OBJECT

    MockHub hub_;

private Q_SLOTS:
    void theOriginalLayoutMatchesItsDiffusersConversion() {
        const ModelFolder original = openFolder(fixture("original"));
        const ModelFolder twin = openFolder(fixture("original-as-diffusers"));
        QCOMPARE(configsOf(original).dump(), configsOf(twin).dump());
        for (const auto weights :
             {&ModelFolder::unetWeights, &ModelFolder::vaeWeights, &ModelFolder::textWeights}) {
            const NamedTensors read = (original.*weights)().readAll();
            const NamedTensors expected = (twin.*weights)().readAll();
            QCOMPARE(read.size(), expected.size());
            for (const auto& [name, tensor] : expected)
                QVERIFY2(read.contains(name) && read.at(name).equal(tensor), name.c_str());
        }
        const Tensor noise = at::randn({1, 2, 4, 4, 4}, makeGenerator(Seed()));
        QVERIFY(sampleVideo(original, noise).equal(sampleVideo(twin, noise)));
    }

    void withoutWeightsTheSizesAreThePublishedOnes() {
        const ModelFolder model = openFolder(fixture("original-without-weights"));
        const nlohmann::json published{
            diffusersConfig(UNet3DConfig::read(fixture("published/unet"))),
            diffusersConfig(AutoencoderConfig::read(fixture("published/vae"))),
            diffusersConfig(ClipTextConfig::read(fixture("published/text_encoder")))};
        QCOMPARE(configsOf(model).dump(), published.dump());
        VERIFY_CONTAINS(complaint([&] { model.unetWeights(); }),
                        "text2video_pytorch_model.pth: No such file");
    }

    void openClipsMergesGiveClipsVocabulary() {
        const Scratch folder;
        openFolder(fixture("original")).tokenizer().write(folder.path(), 77);
        QVERIFY(JsonFile(folder / "vocab.json").root() ==
                JsonFile(fixture("tiny/tokenizer/vocab.json")).root());
        QVERIFY(readText(folder / "merges.txt") == readText(fixture("tiny/tokenizer/merges.txt")));
    }

    void findsAVocabularyOrSaysHowToGiveOne() {
        const auto expected = ClipTokenizer(fixture("tiny/tokenizer"))(prompt, 77);
        const Scratch folder;
        fs::copy(fixture("original/configuration.json"), folder.path());
        VERIFY_CONTAINS(complaint([&] { openFolder(folder.path()); }),
                        "put a CLIP tokenizer folder or OpenCLIP's");

        for (const std::string name : {"vocab.json", "merges.txt"})
            hub_.publish("openai/clip-vit-base-patch32/" + name, readText(fixture("tiny/tokenizer") / name));
        hub_.publish("acme/original/configuration.json", readText(folder / "configuration.json"));
        QCOMPARE(openFolder("hf://acme/original").tokenizer()(prompt, 77), expected);

        folder.write("bpe_simple_vocab_16e6.txt.gz", "version\na b\n");
        VERIFY_CONTAINS(complaint([&] { openFolder(folder.path()); }), "not CLIP's list of merges");
        fs::create_symlink(fixture("tokenizer-json"), folder / "tokenizer");  // which pads with another id
        QCOMPARE(openFolder(folder.path()).tokenizer()(prompt, 77), expected);
    }

    void refusesAConfigurationThatItCannotFollow() {
        const std::vector<std::tuple<std::string, nlohmann::json, std::string>> cases{
            {"/model/model_cfg/temporal_attention", "False", "temporal_attention"},
            {"/model/model_cfg/mean_type", "x0", "must be eps or v"},
            {"/model/model_cfg/unet_dim", 40, "multiple of 32"},
            {"/model/model_cfg", 3, "has the wrong type"},
            {"/model/model_args/ckpt_clip", "../clip.bin", "must name a file in the model's folder"},
            {"/model/model_args/ckpt_clip", "VQGAN_autoencoder.pth", "is not the expected network"}};
        for (const auto& [where, value, message] : cases) {
            const Scratch folder;
            for (const auto& file : fs::directory_iterator(fixture("original")))
                fs::create_symlink(file, folder / file.path().filename());
            nlohmann::json configuration = JsonFile(folder / "configuration.json").root();
            configuration[nlohmann::json::json_pointer(where)] = value;
            fs::remove(folder / "configuration.json");
            folder.write("configuration.json", configuration.dump());
            VERIFY_CONTAINS(complaint([&] { openFolder(folder.path()).schedulerConfig(); }), message);
        }
    }

    void diffusersReproducesAnExport() {
        const Scratch scratch;
        // Smaller latents leave the deepest norms two values each, which magnifies rounding.
        const Tensor noise = at::randn({1, 2, 12, 12, 4}, makeGenerator(Seed()));
        writeSafetensors(scratch / "request.safetensors", {{"noise", noise}});
        scratch.write("request.json", dumpJson({{"prompt", prompt},
                                                {"num_inference_steps", steps},
                                                {"guidance_scale", 1},
                                                {"width", 32},
                                                {"height", 32}}));
        const std::vector<std::pair<fs::path, at::ScalarType>> exports{
            {fixture("original"), at::kFloat},
            {fixture("tiny"), at::kFloat},
            {inSource("resources/models/shapes"), at::kFloat},
            {fixture("original"), at::kHalf},
            {fixture("tiny"), at::kBFloat16}};
        TextList arguments{"-B", inSource("tests/oracle/run_export.py"), scratch / "request"};
        std::vector<Tensor> videos;
        for (const auto& [source, type] : exports) {
            const fs::path folder = arguments.emplace_back(scratch / std::to_string(videos.size()));
            exportAs(openFolder(source), folder, type);
            videos.push_back(sampleVideo(openFolder(type == at::kFloat ? source : folder), noise));
            QCOMPARE(openFolder(folder).unetWeights().entries().begin()->second.type, type);
        }
        const Outcome python = runProgram(REELSMITH_PYTHON, arguments);
        QVERIFY2(python.status == 0,
                 python.err.substr(python.err.size() - std::min<size_t>(python.err.size(), 600)).c_str());
        for (size_t i = 0; i < videos.size(); ++i) {
            const TensorFile result(scratch / std::to_string(i) / "result.safetensors");
            VERIFY_WITHIN(relativeError(videos[i], result.read("video")), oracleTolerance);
        }
    }

    void refusesToExportTensorsOfAnotherModel() {
        const ModelFolder model = openFolder(fixture("tiny"));
        const NamedTensors vae = model.vaeWeights().readAll();
        const Scratch folder;
        VERIFY_CONTAINS(complaint([&] { model.writeDiffusers(folder.path(), vae, vae, vae, {}); }),
                        "Missing tensors");
    }
};

REGISTER_TEST(TestModelFolderOracle)

}  // namespace tst_model_folder_oracle

#include "tst_model_folder_oracle.moc"
