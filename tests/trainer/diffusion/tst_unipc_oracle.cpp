#include "tests/support/oracle.h"
#include "trainer/diffusion/unipc.h"

namespace tst_unipc_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestUniPc : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void matchesDiffusers_data() {
        QTest::addColumn<int>("steps");
        for (const int steps : {1, 2, 3, 4, 40}) {
            for (const int shift : {1, 5, 12}) QTest::addRow("%d steps, shift %d", steps, shift) << steps;
        }
        QTest::newRow("from pure noise") << 4;
    }

    void matchesDiffusers() {
        QFETCH(int, steps);
        const NamedTensors expected =
            fixtureTensors(std::string("wan-parts/unipc/") + QTest::currentDataTag());
        const double* levels = expected.at("sigmas").data_ptr<double>();
        const Tensor noise = expected.at("noise").requires_grad_();
        const Tensor weight = expected.at("weight").requires_grad_();
        std::vector<double> asked;
        const Tensor output =
            flow::sampleUniPc(noise, {levels, levels + steps + 1}, [&](const Tensor& noisy, double sigma) {
                asked.push_back(sigma);
                return at::sin(0.5 * noisy.matmul(weight) + 4 * sigma);
            });
        (output * expected.at("direction")).sum().backward();
        QCOMPARE(asked, std::vector(levels, levels + steps));
        VERIFY_WITHIN(relativeError(output, expected.at("output")), oracleTolerance);
        VERIFY_WITHIN(relativeError(noise.grad(), expected.at("grad.noise")), oracleTolerance);
        VERIFY_WITHIN(relativeError(weight.grad(), expected.at("grad.weight")), oracleTolerance);
    }

    void latentsWithNoVelocityStayExactlyAsTheyAre() {
        const Tensor given = at::randn({3, 4}, makeGenerator(Seed()));
        const auto still = [](const Tensor& noisy, double) { return at::zeros_like(noisy, at::kBFloat16); };
        QVERIFY(flow::sampleUniPc(given, {0.999, 0.9, 0.7, 0.3, 0}, still).equal(given));
    }
};

REGISTER_TEST(TestUniPc)

}  // namespace tst_unipc_oracle

#include "tst_unipc_oracle.moc"
