#include "tests/support/in_bounds.h"
#include "tests/support/mutation.h"
#include "tests/support/oracle.h"
#include "trainer/formats/io/mapped_file.h"
#include "trainer/formats/tensor_index.h"
#include "trainer/models/io/model_files.h"
#include "trainer/weights/files/safetensors.h"

namespace tst_weight_files_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;
using namespace std::string_view_literals;

namespace {

fs::path sample(const std::string& name) {
    return fixture("weight-files") / name;
}

std::string bytesOf(const fs::path& file) {
    return std::string(MappedFile(file).bytes());
}

bool same(const NamedTensors& left, const NamedTensors& right) {
    return std::ranges::equal(left, right, [](const auto& a, const auto& b) {
        return a.first == b.first && a.second.dtype() == b.second.dtype() &&
               a.second.to(at::kDouble).equal(b.second.to(at::kDouble));
    });
}

std::string shardIndex(const std::string& tensor, const std::string& shard) {
    return nlohmann::json{{"weight_map", {{tensor, shard}}}}.dump();
}

}  // namespace

class TestWeightFilesOracle : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsWhatTorchSaved_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("format");
        for (const char* name : {"types", "views", "lightning", "wrapped-twice", "lookalikes", "nested"}) {
            for (const char* format : {"zip", "zip64", "protocol5", "legacy"})
                QTest::addRow("%s, %s", name, format) << name << format;
        }
    }

    void readsWhatTorchSaved() {
        QFETCH(QString, name);
        QFETCH(QString, format);
        const std::string stem = sample("saved/" + name.toStdString());
        const Scratch folder;
        fs::copy_file(stem + "." + format.toStdString() + ".pt", folder / "misnamed.safetensors");
        QVERIFY(same(TensorFile(folder / "misnamed.safetensors").readAll(),
                     TensorFile(stem + ".safetensors").readAll()));
        QVERIFY(!fs::exists(sample("saved/executed")));
    }

    void namesEachTypeAsTorchDoes() {
        const TensorFile file(sample("saved/types.safetensors"));
        QCOMPARE(file.entries().size(), dtypeTable.size());
        for (const auto& [name, entry] : file.entries())
            QCOMPARE(name, "torch." + std::string(c10::getDtypeNames(entry.type).first));
    }

    void keepsNamesThatOnlyLookWrapped() {
        const TensorFile file = openWeights(sample("saved/lookalikes.zip.pt"));
        for (const char* name : {"module.a", "module_list.0", "model.b", "model", "state_dict_c"})
            QVERIFY2(file.entries().contains(name), name);
    }

    void gathersViewsThatSpanALargeStorage() {
        const Tensor whole = at::arange(3'000'000, at::kInt).view({3000, 1000});
        QVERIFY(same(TensorFile(sample("wide.pt")).readAll(),
                     {{"transposed", whole.t()}, {"columns", whole.slice(0, 1).slice(1, 5, 8)}}));
    }

    void readsBeyondFourGigabytes() {
        const TensorFile file(sample("beyond-4-gb.pt"));
        QVERIFY(file.entries().at("after").offset > int64_t{1} << 32);
        QVERIFY(
            same(file.readAll(), {{"end_of_large", at::arange(1.0, 5.0)}, {"after", at::arange(5.0, 9.0)}}));
    }

    void reshapesAndSplitsWithoutReading() {
        TensorFile file(sample("saved/views.zip.pt"));
        const Tensor whole = file.read("whole");
        file.reshape("whole", {3, 20, 1});
        QVERIFY(file.read("whole").equal(whole.view({3, 20, 1})));
        VERIFY_CONTAINS(complaint([&] { file.reshape("transposed", {60}); }), "cannot be read as [60]");
        VERIFY_CONTAINS(complaint([&] { file.reshape("tied", {61}); }), "cannot be read as [61]");
        VERIFY_CONTAINS(complaint([&] { file.split("transposed", {"q", "k", "v"}); }), "no 3 equal parts");
        file.split("transposed", {"first", "second"});
        QVERIFY(file.read("second").equal(whole.t().slice(0, 5)) && !file.entries().contains("transposed"));
    }

    void refusesWhatItCannotRead_data() {
        QTest::addColumn<QString>("message");
        QTest::newRow("whole-model.pt") << "save its state_dict() instead";
        QTest::newRow("complex.pt") << "at the tensor w, it has the unsupported type ComplexFloatStorage";
        QTest::newRow("negated.pt") << "negated";
        QTest::newRow("terabytes.pt") << "times the file's size";
        QTest::newRow("overlapping.pt") << "strides overlap";
        QTest::newRow("compressed.pt") << "compressed";
        QTest::newRow("arrays.npz") << "not one that torch.save wrote";
        QTest::newRow("absent.pt") << "No such file";
    }

    void refusesWhatItCannotRead() {
        QFETCH(QString, message);
        const fs::path file = sample("refused") / QTest::currentDataTag();
        const std::string said = complaint([&] { TensorFile{file}; });
        VERIFY_CONTAINS(said, file.string());
        VERIFY_CONTAINS(said, message.toStdString());
    }

    void findsWeightsInEveryFormThatDiffusersSaves() {
        const NamedTensors expected = openWeights(fixture("tiny/vae")).readAll();
        for (const char* form : {"bin", "sharded", "sharded-bin", "sharded-variant", "lightning"})
            QVERIFY2(same(openWeights(sample("folders") / form).readAll(), expected), form);
    }

    void checksAnIndexOfShards() {
        const Scratch folder;
        writeSafetensors(folder / "outside", {{"w", at::ones({1})}});
        const auto open = [&](const std::string& index) {
            return complaint([&] { TensorFile(folder.write("in/model.safetensors.index.json", index)); });
        };
        VERIFY_CONTAINS(open(shardIndex("w", "../outside")), "not a file in its folder");
        VERIFY_CONTAINS(open(shardIndex("w", folder / "outside")), "not a file in its folder");
        VERIFY_CONTAINS(open(shardIndex("w", "shard")), "in/shard: No such file");
        VERIFY_CONTAINS(open(shardIndex("w", "model.safetensors.index.json")), "not a safetensors file");
        fs::create_symlink(folder / "outside", folder / "in/shard");  // as in the Hugging Face cache
        QCOMPARE(open(shardIndex("w", "shard")), "nothing thrown");
        VERIFY_CONTAINS(open(shardIndex("v", "shard")), "places v in shard, which does not hold it");
        VERIFY_CONTAINS(open("{" + std::string(100'000, '[')), "nests more than");
    }

    void doesNotGuessBetweenFiles() {
        const Scratch folder;
        for (const char* name : {"a.ckpt", "b.ckpt"})
            fs::copy_file(sample("saved/views.zip.pt"), folder / name);
        VERIFY_CONTAINS(complaint([&] { openWeights(folder.path()); }), "exactly one");
    }

    void damagedFilesAreRefusedOrInBounds_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"views.safetensors", "views.zip.pt", "views.zip64.pt", "views.legacy.pt",
                                 "lightning.protocol5.pt"})
            QTest::newRow(name) << name;
    }

    void damagedFilesAreRefusedOrInBounds() {
        QFETCH(QString, name);
        const std::string original = bytesOf(sample("saved/" + name.toStdString()));
        for (size_t length = 0; length < original.size(); ++length)
            QVERIFY(complaint([&] { indexTensors({original.data(), length}); }) != "nothing thrown");

        const Scratch folder;
        constexpr int trials = 2000;
        int accepted = 0;
        for (int trial = 0; trial < trials; ++trial) {
            const std::string bytes = mutated(original, Seed(trial), "\0\1\x7f\x80\xff-019"sv);
            TensorIndex index;
            if (complaint([&] { index = indexTensors(bytes); }) != "nothing thrown") continue;
            ++accepted;
            QVERIFY(inBounds(index, bytes.size()));
            QCOMPARE(TensorFile(folder.write("a", bytes)).readAll().size(), index.size());
        }
        QVERIFY(accepted > trials / 50 && accepted < trials * 49 / 50);
    }

    void randomTensorsSurviveARoundTrip() {
        const std::array types{at::kFloat, at::kHalf, at::kBFloat16, at::kDouble,
                               at::kLong,  at::kByte, at::kBool};
        const Scratch folder;
        for (int trial = 0; trial < 300; ++trial) {
            NamedTensors tensors;
            for (int64_t i = Seed(trial).randint(12); i > 0; --i) {
                const Seed seed = Seed(trial) / i;
                Shape shape(seed.randint(5));
                for (int64_t d = 0; d < std::ssize(shape); ++d) shape[d] = (seed / d).randint(5);
                const auto type = types.at((seed / "type").randint(std::ssize(types)));
                tensors["é[\"" + std::string(i, '{')] = (at::rand(shape, makeGenerator(seed)) * 99).to(type);
            }
            writeSafetensors(folder / "a", tensors);
            QVERIFY(same(TensorFile(folder / "a").readAll(), tensors));
        }
    }
};

REGISTER_TEST(TestWeightFilesOracle)

}  // namespace tst_weight_files_oracle

#include "tst_weight_files_oracle.moc"
