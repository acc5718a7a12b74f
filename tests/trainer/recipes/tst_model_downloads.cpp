#include "tests/support/mock_hub.h"
#include "tests/support/runs.h"
#include "trainer/config/loader.h"
#include "trainer/hub/download_queue.h"
#include "trainer/plan/check_report.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_model_downloads {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

Config demo(const std::string& name, const TextList& overrides) {
    return loadConfig(recipeCatalog(), inSource("configs/demo") / (name + ".yaml"), overrides);
}

std::string local(const std::string& model) {
    return inSource("resources/models") / model;
}

/// Publishes one of the demos' models as acme/`model`.
void publish(const MockHub& hub, const std::string& model) {
    hub.publishFolder("acme/" + model, local(model));
    if (!fs::exists(local(model + "/transformer"))) return;
    nlohmann::json index;
    for (const char* part :
         {"transformer", "transformer_2", "vae", "text_encoder", "tokenizer", "image_encoder"}) {
        if (fs::exists(fs::path(local(model)) / part)) index[part] = {"library", "Class"};
    }
    if (index.contains("image_encoder"))
        index["image_processor"] = {"library", "Class"};  // it has no config.json
    hub.publish("acme/" + model + "/model_index.json", index.dump());
}

/// "small-wan/vae" and so on, sorted.
std::string weightsIn(const MockHub& hub) {
    std::set<std::string> parts;
    for (const fs::path& repository : fs::directory_iterator(hub.home() / "hub")) {
        if (!fs::exists(repository / "snapshots")) continue;
        for (const fs::path& file : fs::recursive_directory_iterator(repository / "snapshots")) {
            if (file.extension() == ".safetensors")
                parts.insert(replaceAll(repository.filename(), "models--acme--", "") + "/" +
                             file.parent_path().filename().string());
        }
    }
    std::string text;
    for (const std::string& part : parts) text += part + " ";
    return trimmed(text);
}

}  // namespace

class TestModelDownloads : public QObject {
    Q_OBJECT

    std::optional<MockHub> hub_;
    Log log_;

private Q_SLOTS:
    void init() {
        hub_.emplace();
        for (const char* model : {"shapes", "still-shapes", "small-wan", "small-wan-i2v", "small-wan-experts",
                                  "small-sana", "small-sam", "small-dinov2"})
            publish(*hub_, model);
    }

    void fetchesAllThatARecipeReadsAndNoMore_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("settings");
        QTest::addColumn<QString>("weights");
        QTest::newRow("text2video") << "text2video" << "model.path=hf://acme/shapes"
                                    << "shapes/text_encoder shapes/unet shapes/vae";
        QTest::newRow("another UNet")
            << "animatediff" << "model.path=hf://acme/still-shapes model.unet=@/still-shapes/unet"
            << "still-shapes/text_encoder still-shapes/vae";
        QTest::newRow("outpaint") << "outpaint"
                                  << "model.path=hf://acme/still-shapes anchor.encoder=hf://acme/small-sam"
                                  << "still-shapes/text_encoder still-shapes/unet still-shapes/vae";
        QTest::newRow("the autoencoder of another pipeline")
            << "pose"
            << "model.path=hf://acme/still-shapes model.vae=hf://acme/shapes "
               "model.image_encoder=hf://acme/small-dinov2"
            << "shapes/vae still-shapes/unet";
        QTest::newRow("autoencoder") << "base/autoencoder" << "model.path=hf://acme/shapes/vae"
                                     << "shapes/vae";
        QTest::newRow("other encoders") << "wan"
                                        << "model.path=hf://acme/small-wan model.vae=@/small-wan/vae "
                                           "model.text_encoder=@/small-wan/text_encoder"
                                        << "small-wan/transformer";
        QTest::newRow("another transformer")
            << "wan" << "model.path=hf://acme/small-wan model.transformer=@/small-wan"
            << "small-wan/text_encoder small-wan/vae";
        QTest::newRow("image-to-video") << "wan-i2v" << "model.path=hf://acme/small-wan-i2v"
                                        << "small-wan-i2v/image_encoder small-wan-i2v/text_encoder "
                                           "small-wan-i2v/transformer small-wan-i2v/vae";
        QTest::newRow("both experts")
            << "wan-experts" << "model.path=hf://acme/small-wan-experts model.experts=high_noise"
            << "small-wan-experts/text_encoder small-wan-experts/transformer small-wan-experts/transformer_2 "
               "small-wan-experts/vae";
        QTest::newRow("another low-noise expert")
            << "wan-experts"
            << "model.path=hf://acme/small-wan-experts model.low_noise=@/small-wan-experts/transformer_2"
            << "small-wan-experts/text_encoder small-wan-experts/transformer small-wan-experts/vae";
        QTest::newRow("a Wan teacher") << "distill" << "teacher.path=hf://acme/small-wan"
                                       << "small-wan/text_encoder small-wan/transformer";
        QTest::newRow("a SANA teacher")
            << "distill" << "teacher.path=hf://acme/small-sana" << "small-sana/transformer";
    }

    void fetchesAllThatARecipeReadsAndNoMore() {
        QFETCH(QString, name);
        QFETCH(QString, settings);
        const Config config =
            demo(name.toStdString(), split(replaceAll(settings.toStdString(), "@/", local("")), ' '));
        DownloadQueue downloads(log_);
        planDownloads(config, downloads);
        QCOMPARE(weightsIn(*hub_), "");
        downloads.finish();
        qputenv("HF_HUB_OFFLINE", "1");
        QCOMPARE(complaint([&] { makeRecipe(config, log_); }), "nothing thrown");
        QTEST(QString::fromStdString(weightsIn(*hub_)), "weights");
    }

    void validatesConfigsBeforeFetchingWeights_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("key");
        QTest::newRow("pipeline") << "wan" << "small-wan" << "model_index.json" << "boundary_ratio";
        QTest::newRow("transformer") << "wan" << "small-wan" << "transformer/config.json" << "image_dim";
        QTest::newRow("video autoencoder") << "wan" << "small-wan" << "vae/config.json" << "attn_scales";
        QTest::newRow("Gemma") << "distill" << "small-sana" << "text_encoder/config.json" << "attention_bias";
        QTest::newRow("3D UNet") << "text2video" << "shapes" << "unet/config.json" << "act_fn";
        QTest::newRow("scheduler") << "animatediff" << "still-shapes" << "scheduler/scheduler_config.json"
                                   << "thresholding";
        QTest::newRow("CLIP") << "outpaint" << "still-shapes" << "text_encoder/config.json" << "model_type";
        QTest::newRow("autoencoder") << "pose" << "still-shapes" << "vae/config.json" << "shift_factor";
    }

    void validatesConfigsBeforeFetchingWeights() {
        QFETCH(QString, name);
        QFETCH(QString, model);
        QFETCH(QString, file);
        QFETCH(QString, key);
        const fs::path source = fs::path(local(model.toStdString())) / file.toStdString();
        nlohmann::json json = fs::exists(source) ? JsonFile(source).root()
                                                 : nlohmann::json{{"transformer", {"library", "Class"}}};
        json[key.toStdString()] = true;
        hub_->publish(("acme/" + model + "/" + file).toStdString(), json.dump());
        const Config config = demo(name.toStdString(), {"model.path=hf://acme/" + model.toStdString()});
        VERIFY_CONTAINS(complaint([&] { makeRecipe(config, log_); }), key.toStdString());
        QCOMPARE(hub_->takeWeightRequests(), 0);
    }

    void refusesALoneExpertBeforeFetchingIt() {
        for (const std::string name : {"Wan2.1_VAE.pth", "high_noise_model/model.safetensors",
                                       "wan2.2_t2v_low_noise_14B_fp16.safetensors"})
            hub_->publish("acme/experts/" + name, name);
        hub_->publish("acme/experts/high_noise_model/config.json", "{}");
        for (const std::string inner :
             {"", "/high_noise_model", "/wan2.2_t2v_low_noise_14B_fp16.safetensors"})
            VERIFY_CONTAINS(
                complaint([&] { makeRecipe(demo("wan", {"model.path=hf://acme/experts" + inner}), log_); }),
                "model.low_noise: is needed");
        QCOMPARE(hub_->takeWeightRequests(), 0);
    }

    void refusesAnExpertThatIsNamedByItsFile() {
        const std::string file = "/transformer/diffusion_pytorch_model.safetensors";
        const auto refusal = [&](const std::string& repository) {
            return complaint(
                [&] { makeRecipe(demo("wan", {"model.transformer=hf://" + repository + file}), log_); });
        };
        hub_->publishFolder("acme/Wan2.2-T2V-A14B", local("small-wan"));
        VERIFY_CONTAINS(refusal("acme/Wan2.2-T2V-A14B"), "is an expert of Wan 2.2");
        hub_->publish("acme/small-wan/model_index.json", R"({"boundary_ratio": 0.875})");
        VERIFY_CONTAINS(refusal("acme/small-wan"), "is an expert of Wan 2.2");
    }

    void validatesBucketsBeforeFetchingWeights() {
        const Config config = demo("wan", {"model.path=hf://acme/small-wan", "data.aspects=[foo]"});
        VERIFY_CONTAINS(complaint([&] { const Job job(config, makeRecipe, log_); }), "data.aspects");
        QCOMPARE(hub_->takeWeightRequests(), 0);
    }

    void aBatchJobOutlastsAnOutage() {
        hub_->misbehave({{"limited", 3}});
        HubEnvironment environment = HubEnvironment::read();
        environment.firstRetryDelay = std::chrono::milliseconds(5);
        environment.patience = {};
        environment.isBatchJob = true;
        DownloadQueue downloads(log_, environment);
        const fs::path folder = downloads.add("hf://acme/shapes/vae", {});
        downloads.finish();
        QVERIFY(fs::exists(folder / "diffusion_pytorch_model.safetensors"));
    }

    void checkGivesTheTotalFirst() {
        const Scratch scratch;
        TextList check = demoArguments("check", scratch / "run", {"model.path=hf://acme/shapes"});
        check.emplace_back("--quick");
        const CheckReport report =
            CheckReport::fromJson(engine(joined(check, {"--no-download", "--json"})).out);
        int64_t bytes = 0;
        for (const auto& entry : fs::recursive_directory_iterator(local("shapes"))) {
            if (entry.path().extension() == ".safetensors" ||
                entry.path().parent_path().filename() == "tokenizer")
                bytes += static_cast<int64_t>(entry.file_size());
        }
        QVERIFY(report.verdict == Verdict::NeedsDownload);
        QCOMPARE(report.download.value().bytes, bytes);
        QCOMPARE(hub_->takeWeightRequests(), 0);
        VERIFY_CONTAINS(engine(check).err, "Downloading " + formatBytes(bytes) + " in all");
        QVERIFY(!CheckReport::fromJson(engine(joined(check, {"--no-download", "--json"})).out).download);
    }

    void aNetworkErrorIsNotBadInput() {
        const Scratch scratch;
        hub_->misbehave({{"limited", 1}, {"limit_headers", {{"RateLimit", R"("api";r=0;t=7200)"}}}});
        const Outcome outcome =
            engine(demoArguments("train", scratch / "run", {"model.path=hf://acme/shapes"}));
        VERIFY_CONTAINS(outcome.err, "asks for a wait of 2 h");
        QCOMPARE(outcome.status, 1);
    }
};

REGISTER_TEST(TestModelDownloads)

}  // namespace tst_model_downloads

#include "tst_model_downloads.moc"
