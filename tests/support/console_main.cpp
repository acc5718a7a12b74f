#include <QCoreApplication>

#include "tests/support/testing.h"

int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    return reelsmith::testing::runNamedTest(argc, argv);
}
