// What the studio's editor does with a text, as it is typed or pasted.

#include "tests/support/testing.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml/document.h"
#include "trainer/recipes/catalog/catalog.h"

namespace tst_yaml_limits {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

std::string withAliases(int count) {
    return fmt::format("recipe: text2video\nseed: 1\npreview:\n  prompts: [&a {}{}]\n",
                       std::string(1000, 'x'), QByteArray(", *a").repeated(count).toStdString());
}

ParsedConfig parsed(const std::string& text) {
    return parseConfig(recipeCatalog(), text, "/a.yaml", {"model.path=/m", "data.path=/d"});
}

}  // namespace

class TestYamlLimits : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aliasesMayRepeatAMebibyte() {
        QCOMPARE(parsed(withAliases(1000)).config.value().list("preview.prompts").size(), 1001);
        VERIFY_CONTAINS(withSetting(withAliases(1000), "seed", "2"), "seed: 2");
        QCOMPARE(settingLines(withAliases(1000)).at("preview.prompts"), 4);
    }

    void everyReaderRefusesLargerExpansions() {
        const std::string text = withAliases(1100);
        QCOMPARE(parsed(text).problems.size(), 1);
        QCOMPARE(parsed(text).problems.front().origin.line, 4);
        VERIFY_CONTAINS(complaint([&] { withSetting(text, "seed", "2"); }), "aliases repeat too much");
        VERIFY_CONTAINS(complaint([&] { withoutSetting(text, "seed"); }), "aliases repeat too much");
        QVERIFY(settingLines(text).empty());
    }

    void aSelfReferringMapIsRefused() {
        std::string text = "&a\n";
        for (int key = 0; key < 1000; ++key) text += fmt::format("k{}: *a\n", key);
        QVERIFY(settingLines(text).empty());
    }
};

REGISTER_TEST(TestYamlLimits)

}  // namespace tst_yaml_limits

#include "tst_yaml_limits.moc"
