#include "tests/support/testing.h"
#include "trainer/config/loader.h"
#include "trainer/config/reference.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_config {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// `rest` starts on line 4.
ParsedConfig parse(const std::string& rest, const TextList& overrides = {}) {
    return parseConfig(recipeCatalog(), "recipe: text2video\nmodel: {path: m}\ndata: {path: ../d}\n" + rest,
                       "/nowhere/jobs/a.yaml", overrides);
}

}  // namespace

class TestConfig : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void namesFileLineAndSetting_data() {
        QTest::addColumn<QString>("yaml");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const char* yaml, const char* message) {
            QTest::newRow(name) << yaml << message;
        };
        row("a slip", "train:\n  stepz: 5",
            "a.yaml:5: train.stepz: unknown setting; did you mean train.steps?");
        row("a slip in a section", "trian:\n  steps: 5",
            "a.yaml:4: trian: unknown setting; did you mean train?");
        row("the wrong section", "train:\n  lr: 0.1",
            "train.lr: unknown setting; did you mean optimizer.lr?");
        row("another tool's name", "learning_rate: 0.1", "did you mean optimizer.lr?");
        row("text for a number", "train:\n\n  steps: many",
            "a.yaml:6: train.steps: expected a whole number of at least 1, or a length such as 2 epochs, but "
            "found \"many\"");
        row("a fraction for a count", "train: {steps: 2.5}", "train.steps: expected a whole number");
        row("a thousands point", "train: {steps: 1.000}", "but found \"1.000\"");
        row("a decimal comma", "optimizer:\n  lr: 0,001",
            "optimizer.lr: expected a number from 0 to 1, but found \"0,001\"");
        row("not a number", "optimizer: {lr: nan}", "optimizer.lr: expected a number");
        row("out of range", "train: {steps: 0}", "of at least 1");
        row("too large", "train: {steps: 1e30}", "1e30 is too large");
        row("no value", "train:\n  steps:", "but it is empty");
        row("a list for a number", "seed: [1]", "but found a list");
        row("an unknown choice", "train: {precision: fp8}", "one of auto, fp32, bf16");
        row("a value for a section", "train: 5", "a.yaml:4: train: is a section");
        row("given twice", "seed: 1\nseed: 2", "a.yaml:5: seed: is given twice; the first is on line 4");
        row("given in two forms", "train.steps: 1\ntrain: {steps: 2}", "train.steps: is given twice");
        row("a colon in a prompt", "preview:\n  prompts:\n    - a cat: running", "in quotes");
        row("a tag", "preview:\n  negative_prompt: !blurry dark", "in quotes");
        row("tabs", "train:\n\tsteps: 5", "a.yaml:5:");
        row("a no-break space", "seed:\u00A01\ntrain: {}", "no-break spaces");
        row("a Markdown fence", "```", "remove the ``` lines");
        row("broken YAML", "train: [", "not valid YAML");
        row("two documents", "---\nseed: 1", "a second YAML document");
        row("a later format", "version: 2", "from a newer Reelsmith");
    }

    void namesFileLineAndSetting() {
        QFETCH(QString, yaml);
        QFETCH(QString, message);
        const ParsedConfig parsed = parse(yaml.toStdString());
        QVERIFY(!parsed.config);
        VERIFY_CONTAINS(ConfigError(parsed.problems).what(), message.toStdString());
    }

    void reportsEveryProblemOnce() {
        const auto problems =
            parseConfig(recipeCatalog(), "recipe: text2video\nmodel: {pth: m}\nseed: x", "a").problems;
        QCOMPARE(problems.size(), 3U);
        QCOMPARE(problems[0].suggestion, "model.path");
        QCOMPARE(problems[2].text(), "a: data.path: is required: give a path");
    }

    void refusesDeepNesting() {
        const std::string text =
            "recipe: text2video\nseed: " + std::string(5000, '[') + std::string(5000, ']');
        VERIFY_CONTAINS(parseConfig(recipeCatalog(), text, "a.yaml").problems.at(0).text(),
                        "a.yaml:2: not valid YAML: it is nested more than 16 deep");
    }

    void suggestsARecipe() {
        VERIFY_CONTAINS(parseConfig(recipeCatalog(), "recipe: text2vid", "a").problems.at(0).text(),
                        "did you mean text2video?");
    }

    void readsValuesAsPeopleWriteThem() {
        const Config config = parse(
                                  "train:\r\n  steps: 10_000\r\n  precision: BF16\r\nseed: 1e3\ndevices: "
                                  "cpu\noptimizer.lr: '3e-5'")
                                  .config.value();
        QCOMPARE(config.span("train.steps").plainSteps(), 10000);
        QCOMPARE(config.text("train.precision"), "bf16");
        QCOMPARE(config.integer("seed"), 1000);
        QCOMPARE(config.list("devices"), TextList{"cpu"});
        QCOMPARE(config.real("optimizer.lr"), 3e-5);
    }

    void resolvesPathsFromWhereTheyWereWritten() {
        const Config config = parse("", {"output.path=here"}).config.value();
        QCOMPARE(config.text("model.path"), "/nowhere/jobs/m");
        QCOMPARE(config.text("data.path"), "/nowhere/d");
        QCOMPARE(config.text("output.path"), (fs::current_path() / "here").string());
        QCOMPARE(config.missingPaths().at(0).text(),
                 "/nowhere/jobs/a.yaml:2: model.path: /nowhere/jobs/m does not exist");
    }

    void overridesStayText() {
        const Config config =
            parse("seed: 1", {"seed=2", "preview.negative_prompt=a: b=c # d", "preview.prompts=x, y"})
                .config.value();
        QCOMPARE(config.integer("seed"), 2);
        QCOMPARE(config.text("preview.negative_prompt"), "a: b=c # d");
        QCOMPARE(config.list("preview.prompts"), TextList{"x, y"});
        QCOMPARE(parse("", {"seed"}).problems.at(0).text(), "--set: seed: expected KEY=VALUE");
    }

    void noPartOfAListIsDropped() {
        for (const std::string text : {"[best] a cat", "[a cat], [a dog]"})
            QVERIFY(!parse("", {"preview.prompts=" + text}).config);
        const Config config = parse("preview:\n  prompts: |\n    a cat\n    a dog\n").config.value();
        QCOMPARE(config.list("preview.prompts"), (TextList{"a cat", "a dog"}));
    }

    void theResolvedFileMeansTheSameAnywhere() {
        // NOLINTNEXTLINE(modernize-raw-string-literal): moc cannot read it raw
        const std::string awkward =
            "preview: {prompts: [\"null\", \"\", \" a\\n\\\"b\\\" \\\\ # 猫\\t\\u2028\", \"- x: y\"], eta: "
            "1e-7}";
        const Config config = parse(awkward).config.value();
        QCOMPARE(config.list("preview.prompts").at(2), " a\n\"b\" \\ # 猫\t\u2028");
        const Config again =
            parseConfig(recipeCatalog(), config.toYaml(), "/elsewhere/b.yaml").config.value();
        for (const Setting& setting : config.schema().settings)
            QVERIFY2(again.value(setting.key) == config.value(setting.key), setting.key.c_str());
    }

    void shippedConfigsLackNothingButTheUsersOwnPaths() {
        int count = 0;
        for (const auto& entry : fs::recursive_directory_iterator(inSource("configs"))) {
            if (entry.path().extension() != ".yaml") continue;
            ++count;
            const bool isDemo = entry.path().string().find("configs/demo") != std::string::npos;
            const ParsedConfig parsed = parseConfig(recipeCatalog(), readText(entry), entry);
            QVERIFY(parsed.schema != nullptr);
            const auto isRequired = [](const Setting& setting) { return !setting.defaultValue; };
            const auto required = std::ranges::count_if(parsed.schema->settings, isRequired);
            QVERIFY(std::ssize(parsed.problems) <= (isDemo ? 0 : required));
            for (const Problem& problem : parsed.problems) QVERIFY(problem.key.ends_with(".path"));
        }
        QVERIFY(count >= 4);
    }

    void theManualListsTheCurrentSettings() {
        QVERIFY2(readText(inSource("docs/settings.md")) == referencePage(recipeCatalog()),
                 "run: build/bin/reelsmith settings > docs/settings.md");
    }
};

REGISTER_TEST(TestConfig)

}  // namespace tst_config

#include "tst_config.moc"
