#include "tests/support/oracle.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/vision/clip_vision.h"
#include "trainer/ops/autocast.h"

namespace tst_clip_vision_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

fs::path part(const fs::path& name) {
    return fixture("wan-parts" / name);
}

std::string refusal(const fs::path& place) {
    return complaint([&] { const ClipImageEncoder encoder(place); });
}

/// A safetensors file of zeros that takes no room on the disk.
void writeSparse(const fs::path& file, const std::map<std::string, Shape>& shapes) {
    nlohmann::json index;
    int64_t end = 0;
    for (const auto& [name, shape] : shapes) {
        const int64_t start = std::exchange(end, end + 2 * c10::multiply_integers(shape));
        index[name] = {{"dtype", "F16"}, {"shape", shape}, {"data_offsets", {start, end}}};
    }
    const std::string header = index.dump();
    const auto length = std::bit_cast<std::array<char, 8>>(header.size());
    writeAtomically(file, std::string(length.begin(), length.end()) + header);
    fs::resize_file(file, length.size() + header.size() + end);
}

}  // namespace

class TestClipVision : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void matchesTransformers_data() {
        QTest::addColumn<std::string>("place");
        QTest::newRow("a folder") << std::string("clip/image_encoder");
        QTest::newRow("ComfyUI's file") << std::string("clip/clip_vision.safetensors");
        QTest::newRow("Wan's file") << std::string("clip/original.pth");
        QTest::newRow("other heads and quick GELU") << std::string("narrow-clip/image_encoder");
    }

    void matchesTransformers() {
        QFETCH(std::string, place);
        const NamedTensors expected =
            TensorFile(part(place).parent_path() / "expected.safetensors").readAll();
        ClipImageEncoder encoder(part(place));
        QVERIFY(!encoder.parameters().residency().isLoaded());
        encoder.parameters().residency().load(at::kCPU, Seed());
        for (const auto& [name, tensor] : encoder.parameters().tensors()) tensor.requires_grad_();
        const Tensor output = encoder(expected.at("pictures"));
        QCOMPARE(output.sizes().vec(), (Shape{2, encoder.tokens(), encoder.width()}));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(worstGradientError(encoder.parameters(), output, expected), oracleTolerance);

        const Autocast bf16(at::kCPU, at::kBFloat16);
        VERIFY_WITHIN(relativeError(encoder(expected.at("pictures")), expected.at("output")), 0.02);
    }

    void thePublishedSizeIsKnownByItsShapes() {
        const Scratch scratch;
        writeSparse(scratch / "model.safetensors",
                    JsonFile(part("published/image_encoder/shapes.json")).root());
        ClipImageEncoder measured(scratch.path());
        QCOMPARE(measured.width(), 1280);
        QCOMPARE(measured.tokens(), 257);
        constexpr int64_t lastLayerAndNorm = 19'677'440 + 2'560;
        QCOMPARE(measured.parameters().numel(), 630'766'080 - lastLayerAndNorm);

        fs::copy(part("published/image_encoder/config.json"), scratch.path());
        QCOMPARE(ClipImageEncoder(scratch.path()).cacheKey(), measured.cacheKey());
    }

    void theConfigDecidesWhatShapesCannot() {
        const Scratch scratch;
        fs::copy(part("clip/image_encoder"), scratch.path());
        const std::string key = ClipImageEncoder(scratch.path()).cacheKey();
        nlohmann::json config = JsonFile(scratch / "config.json").root();
        writeJson(scratch / "config.json", {{"model_type", "clip"}, {"vision_config", config}});
        QCOMPARE(ClipImageEncoder(scratch.path()).cacheKey(), key);

        config["num_attention_heads"] = 4;
        writeJson(scratch / "config.json", config);
        QVERIFY(ClipImageEncoder(scratch.path()).cacheKey() != key);

        config["num_hidden_layers"] = 2;
        writeJson(scratch / "config.json", config);
        VERIFY_CONTAINS(refusal(scratch.path()), "does not fit CLIP's vision tower");
    }

    void refusesAnotherNetwork() {
        VERIFY_CONTAINS(refusal(part("Wan2.2_VAE.pth")), "Wan2.2_VAE.pth holds no CLIP vision tower");
        VERIFY_CONTAINS(refusal(inSource("resources/models/shapes/text_encoder")),
                        "holds no CLIP vision tower");
        VERIFY_CONTAINS(refusal(part("narrow-clip/clip_vision.safetensors")), "width 16, and not ViT-H/14");
    }
};

REGISTER_TEST(TestClipVision)

}  // namespace tst_clip_vision_oracle

#include "tst_clip_vision_oracle.moc"
