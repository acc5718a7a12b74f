#include "tests/support/testing.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/weights.h"

namespace tst_weights {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

std::string withHeader(const std::string& header, size_t dataBytes) {
    const auto length = std::bit_cast<std::array<char, 8>>(header.size());
    return std::string(length.begin(), length.end()) + header + std::string(dataBytes, '\0');
}

}  // namespace

class TestWeights : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsBackWhatItWrote() {
        const Scratch folder;
        const NamedTensors tensors{{"transposed", at::arange(6.0).view({2, 3}).t()},
                                   {"scalar", at::full({}, 7)},
                                   {"half", at::ones({3}, at::kBFloat16)},
                                   {"empty", at::zeros({0, 2})}};
        writeSafetensors(folder / "a", tensors);
        const NamedTensors read = TensorFile(folder / "a").readAll();
        QCOMPARE(read.size(), tensors.size());
        for (const auto& [name, tensor] : tensors)
            QVERIFY(read.at(name).equal(tensor) && read.at(name).dtype() == tensor.dtype());
    }

    void findsValuesThatAreNotFiniteInEveryType() {
        const Scratch folder;
        const auto refusal = [&](const Tensor& tensor) {
            writeSafetensors(folder / "a", {{"theirs", tensor}});
            TensorFile file(folder / "a");
            file.rename([](const std::string&) { return "ours"; });
            return complaint([&] { file.readFinite("ours"); });
        };
        for (const auto& [type, largest] :
             {std::pair(at::kDouble, 1.7e308), std::pair(at::kFloat, 3.4e38),
              std::pair(at::kBFloat16, 3.38e38), std::pair(at::kHalf, 65504.0),
              std::pair(at::kFloat8_e5m2, 57344.0), std::pair(at::kFloat8_e4m3fn, 448.0)}) {
            const Tensor values = at::linspace(-1, 1, 1001, at::kDouble) * largest;
            QCOMPARE(refusal(values.to(type)), "nothing thrown");
            for (const double bad : {NAN, INFINITY, -INFINITY}) {
                if (type == at::kFloat8_e4m3fn && !std::isnan(bad)) continue;  // it has no infinity
                for (const int64_t place : {0, 500, 1000}) {
                    const Tensor damaged = values.clone();
                    damaged[place] = bad;
                    VERIFY_CONTAINS(refusal(damaged.to(type)),
                                    "its tensor theirs has values that are not finite");
                }
            }
        }
    }

    void aTensorThatIsNotLoadedMayBeInfinite() {
        const Scratch folder;
        writeSafetensors(folder / "a",
                         {{"text.weight", at::ones({2})}, {"attn_mask", at::full({2}, -INFINITY)}});
        TensorFile file(folder / "a");
        file.narrowTo("text.");
        ParameterSet parameters;
        const Parameter weight = Weights(parameters).parameter("weight", {2}, Init::zeros());
        parameters.loader().bind(file);
        parameters.residency().load(at::kCPU, Seed());
        QVERIFY((*weight).equal(at::ones({2})));
    }

    void refusesDamagedFiles_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const std::string& bytes, const char* message) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes) << message;
        };
        const auto tensor = [](const char* shape, const char* offsets, size_t dataBytes) {
            return withHeader(
                fmt::format(R"({{"w":{{"dtype":"F32","shape":{},"data_offsets":{}}}}})", shape, offsets),
                dataBytes);
        };
        row("empty", "", "not a safetensors file");
        row("a web page", "<!DOCTYPE html>", "not a safetensors file");
        row("an LFS pointer", "version 1\noid sha256:0", "git lfs pull");
        row("not JSON", withHeader("{oops", 0), "header is damaged");
        row("a list", withHeader("[1]", 0), "header is damaged");
        row("cut short", tensor("[4]", "[0,16]", 15), "cut short");
        row("the wrong size", tensor("[4]", "[0,8]", 16), "does not fit its data");
        row("before the data", tensor("[4]", "[-16,0]", 16), "does not fit its data");
        row("negative sides", tensor("[-2,-2]", "[0,16]", 16), "does not fit its data");
        row("sides that overflow", tensor("[4294967296,4294967296]", "[0,0]", 0), "does not fit its data");
    }

    void refusesDamagedFiles() {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, message);
        const Scratch folder;
        VERIFY_CONTAINS(complaint([&] { TensorFile(folder.write("a", bytes.toStdString())); }),
                        message.toStdString());
    }

    void namesMissingMisshapenAndUnusedTensors() {
        ParameterSet parameters;
        const Weights block = Weights(parameters) / "blocks" / 0;
        block.parameter("weight", {2, 3}, Init::zeros());
        block.parameter("bias", {2}, Init::zeros());
        const Scratch folder;
        writeSafetensors(folder / "a", {{"blocks.0.weight", at::zeros({3, 2})}, {"extra", at::zeros({1})}});
        VERIFY_CONTAINS(complaint([&] { parameters.loader().bind(TensorFile(folder / "a")); }),
                        "Missing tensors (1): blocks.0.bias. Misshapen tensors (1): blocks.0.weight is [3, "
                        "2], not [2, 3]. Unused tensors (1): extra.");
    }
};

REGISTER_TEST(TestWeights)

}  // namespace tst_weights

#include "tst_weights.moc"
