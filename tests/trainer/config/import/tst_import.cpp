#include "tests/support/imports.h"
#include "trainer/base/text/strings.h"

namespace tst_import {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Kind = ImportNote::Kind;

std::vector<Importer> table() {
    return {{.program = "Theirs",
             .recipe = "text2video",
             .recognises = [](const ForeignConfig& config) { return config.has("base"); },
             .translate =
                 [](ConfigConverter& t) {
                     t.rename("base", "model.path");
                     t.rename("sets.0.folder", "data.path");
                     t.rename("adam.rate", "optimizer.lr", "3e-5");
                     t.rename("prompts", "preview.prompts");
                     t.expect("adam.fused", "true");
                     t.expect("levels", TextList{"1", "2"}, TextList{"1"});
                     t.noEffect({"logging"}, "there is always a log");
                 }}};
}

constexpr auto least = "base: m\nsets: [{folder: d}]\n";

}  // namespace

class TestImport : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void accountsForEveryKey() {
        const Import import(std::string(least) +
                                "adam: {rate: 1.e-5, fused: True, rat: 2}\nlevels: [1, 4]\n"
                                "logging: {every: 5, to: [a, b]}\nnothing: null\n",
                            table());
        QCOMPARE(import["optimizer.lr"], "1.0e-05");
        QCOMPARE(import.keys(Kind::Renamed), "base sets.0.folder adam.rate");
        QCOMPARE(import.keys(Kind::NoEffect), "adam.fused logging.every logging.to");
        QCOMPARE(import.keys(Kind::Unsupported), "levels");
        QCOMPARE(import.keys(Kind::Unknown), "adam.rat");
        VERIFY_CONTAINS(import.result.report(), "adam.rate -> optimizer.lr");
        VERIFY_CONTAINS(import.result.report(), "adam.rat: it is left out; did you mean rate?");
        VERIFY_CONTAINS(import.result.report(), "model.path: m was not found");
        VERIFY_CONTAINS(import.result.yaml,
                        "# Not supported: levels: it is [1, 4], and here it is always [1, 2]");
    }

    void carriesTheirDefaultsOver() {
        const Import import(least, table());
        QCOMPARE(import["optimizer.lr"], "3.0e-05");
        VERIFY_CONTAINS(import.result.report(), "levels: left out, it is [1]");
    }

    void followsAliasesAndMerges() {
        const Import import(
            std::string(least) + "usual: &a {rate: 0.5, fused: false}\nadam: {fused: yes, <<: *a}\n",
            table());
        QCOMPARE(import["optimizer.lr"], "0.5");
        QCOMPARE(import.keys(Kind::NoEffect), "adam.fused");
    }

    void textStaysText() {
        const Import import(
            std::string(least) + "prompts: ['a: b # c', \"x\\nseed: 7\", 'null']\n\"k\\nseed: 8\": 1\n",
            table());
        QCOMPARE(import.parsed.config->list("preview.prompts"), (TextList{"a: b # c", "x\nseed: 7", "null"}));
        QCOMPARE(import["seed"], "0");
    }

    void findsPathsAboveTheFile() {
        const Scratch scratch;
        scratch.write("their-models/one/file", "");
        const ImportedConfig imported = importConfig(
            recipeCatalog(), table(), scratch.write("configs/v1/a.yaml", "base: their-models/one\n"));
        VERIFY_CONTAINS(imported.yaml, "path: " + (scratch / "their-models/one").string());
        QCOMPARE(imported.unresolved.size(), 1U);
        QCOMPARE(imported.unresolved.front().key, "data.path");
    }

    void refusesByName_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const QString& text, const char* message) {
            QTest::newRow(name) << text << message;
        };
        row("a wrong type", "base: m\nadam:\n  rate: fast",
            "theirs.yaml:3: adam.rate: as optimizer.lr: expected a number");
        row("a key twice", "base: m\nbase: n", "theirs.yaml:2: base: is given twice");
        row("an interpolation", "base: ${root}/m", "theirs.yaml:1: base: ${...} is not expanded");
        row("broken YAML", "base: [m", "not valid YAML");
        row("another program", "model: m", "that can be imported: Theirs");
        row("one of ours", "recipe: text2video", "is a Reelsmith config already");
        row("an alias of itself", "base: &a {again: *a}", "aliases repeat too much");
        row("a merge of itself", "base: &a {<<: *a}", "aliases repeat too much");
        QString doubling = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
        for (int i = 1; i < 9; ++i)
            doubling += QString("a%1: &a%1 [%2]\n").arg(i).arg(QString("*a%1,").arg(i - 1).repeated(8));
        row("aliases that multiply", doubling, "aliases repeat too much");
    }

    void refusesByName() {
        QFETCH(QString, text);
        QFETCH(QString, message);
        VERIFY_CONTAINS(complaint([&] { const Import import(text.toStdString(), table()); }),
                        message.toStdString());
    }
};

REGISTER_TEST(TestImport)

}  // namespace tst_import

#include "tst_import.moc"
