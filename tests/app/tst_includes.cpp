#include <QRegularExpression>

#include "tests/support/testing.h"

namespace tst_includes {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

/// Both paths are relative to the source tree.
bool mayInclude(const QString& file, const QString& header) {
    if (header.contains("..")) return false;
    if (!header.startsWith("app/") || file.startsWith("app/window/") || file.startsWith("app/main/"))
        return true;
    if (header == "app/core/session.h") return file == "app/core/session.cpp";
    if (header.startsWith("app/core/")) return true;
    if (header.startsWith("app/shared/")) return !file.startsWith("app/core/");
    return header.startsWith("app/pages/") && header.section('/', 0, 2) == file.section('/', 0, 2);
}

}  // namespace

/// `app` is one CMake target, so the build cannot enforce the layers within it.
class TestIncludes : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void rules_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("header");
        QTest::addColumn<bool>("allowed");
        const QString page = "app/pages/data/data_page.cpp";
        QTest::newRow("a page, its own subfolder") << page << "app/pages/data/captions/a.h" << true;
        QTest::newRow("a page, shared") << page << "app/shared/a.h" << true;
        QTest::newRow("a page, another page") << page << "app/pages/ship/a.h" << false;
        QTest::newRow("a page, another by a relative path") << page << "../ship/a.h" << false;
        QTest::newRow("a page, the window") << page << "app/window/a.h" << false;
        QTest::newRow("a page, the session") << page << "app/core/session.h" << false;
        QTest::newRow("shared, a page") << "app/shared/a.h" << "app/pages/ship/a.h" << false;
        QTest::newRow("core, shared") << "app/core/a.h" << "app/shared/a.h" << false;
        QTest::newRow("the window, a page") << "app/window/a.cpp" << "app/pages/ship/a.h" << true;
    }

    void rules() {
        QFETCH(QString, file);
        QFETCH(QString, header);
        QTEST(mayInclude(file, header), "allowed");
    }

    void appFollowsTheRules() {
        const QRegularExpression include("^#include [\"<](.+?)[\">]", QRegularExpression::MultilineOption);
        QStringList violations;
        int includes = 0;
        for (const auto& entry : fs::recursive_directory_iterator(inSource("app"))) {
            if (!entry.is_regular_file()) continue;
            const QString file = ("app" / entry.path().lexically_relative(inSource("app"))).c_str();
            for (const auto& match : include.globalMatch(QString::fromStdString(readText(entry)))) {
                ++includes;
                if (!mayInclude(file, match.captured(1)))
                    violations << file + " includes " + match.captured(1);
            }
        }
        QVERIFY(includes > 0);
        QVERIFY2(violations.isEmpty(), qPrintable(violations.join('\n')));
    }
};

REGISTER_TEST(TestIncludes)

}  // namespace tst_includes

#include "tst_includes.moc"
