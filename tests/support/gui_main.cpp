#include <QApplication>

#include "tests/support/testing.h"
#include "widgets/theme.h"

int main(int argc, char** argv) {
    if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    QApplication application(argc, argv);
    reelsmith::theme::apply(application);
    return reelsmith::testing::runNamedTest(argc, argv);
}
