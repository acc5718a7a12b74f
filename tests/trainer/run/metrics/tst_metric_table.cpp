#include <fstream>
#include <random>

#include "tests/support/testing.h"
#include "trainer/run/metrics/metric_tail.h"
#include "trainer/run/metrics/metrics.h"
#include "trainer/run/metrics/metrics_csv.h"

namespace tst_metric_table {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

std::vector<int64_t> stepsOf(const MetricTable& table) {
    return {table.steps().begin(), table.steps().end()};
}

RunFolder writeRun(const Scratch& scratch, const std::string& name, std::string_view metrics) {
    scratch.write(name + "/config.yaml", "");
    scratch.write(name + "/.lock", "");
    return RunFolder(scratch.write(name + "/metrics.jsonl", metrics).parent_path());
}

}  // namespace

class TestMetricTable : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void summariesMatchTheRowsAlsoAfterARewind() {
        std::mt19937 random(QTest::currentTestFunction()[0]);
        MetricTable table;
        std::vector<float> values;
        for (const auto& [from, to] : {std::pair{1, 700}, {130, 500}, {129, 1000}}) {
            values.resize(from - 1);
            MetricTable later;
            for (int step = from; step <= to; ++step) {
                values.push_back(step % 7 == 0 ? NAN : static_cast<float>(random() % 1000) - 300);
                later.beginRow(step);
                later.set("x", values.back());
            }
            table.append(later);
        }
        QCOMPARE(table.steps().size(), 1000);
        for (int trial = 0; trial < 300; ++trial) {
            const size_t first = random() % 1000;
            const size_t end = first + random() % (1001 - first);
            std::vector<float> part(values.data() + first, values.data() + end);
            std::erase_if(part, [](float value) { return std::isnan(value); });
            const MetricSummary summary = table.find("x")->summarise(first, end);
            QCOMPARE(summary.count, std::ssize(part));
            if (part.empty()) continue;
            QCOMPARE(summary.min, std::ranges::min(part));
            QCOMPARE(summary.max, std::ranges::max(part));
            QCOMPARE(summary.sum, std::accumulate(part.begin(), part.end(), 0.0));
        }
    }

    void smoothingDoesNotLag() {
        MetricColumn ramp("ramp");
        for (int row = 0; row < 100; ++row) ramp.set(row, static_cast<float>(row));
        for (const size_t row : {0, 3, 50}) QCOMPARE(ramp.smoothed(row, 20), row);
        QCOMPARE(ramp.smoothed(99, 20), 94);
    }

    void readsWhatTheEngineWritesAcrossChunks() {
        const Scratch scratch;
        const RunFolder run(scratch.path());
        const MetricsWriter writer(run, 0);
        for (int step = 1; step <= 20'000; ++step)
            writer.append({step, {{"loss", 1.0 / step}, {"a \"b\"", -1e-9 * step}}});
        writer.append({20'001, {{"loss", NAN}, {"late", 2}}});
        MetricTail tail(run.metrics());
        const MetricTable table = tail.read();
        QCOMPARE(tail.damagedLines(), 0);
        QCOMPARE(table.steps().size(), 20'001);
        for (int step = 1; step <= 20'000; ++step) {
            QCOMPARE((*table.find("loss"))[step - 1], static_cast<float>(1.0 / step));
            QCOMPARE((*table.find("a \"b\""))[step - 1] * 1e9F, static_cast<float>(-step));
        }
        QVERIFY(std::isnan((*table.find("loss"))[20'000]));
        QCOMPARE(table.find("late")->summarise(0, 30'000).count, 1);
    }

    void readsOtherSpellingsAndCountsDamage() {
        const Scratch scratch;
        const fs::path file =
            scratch.write("m",
                          "{\"step\":1,\"loss\":1}\n{ \"loss\": 2, \"step\": 2, \"note\": \"x\" }\r\n\n"
                          "{\"step\":3,\"lo\n{\"step\":4,\"loss\":4}junk\n{\"step\":5,\"loss\":");
        MetricTail tail(file);
        const MetricTable table = tail.read();
        QCOMPARE(stepsOf(table), (std::vector<int64_t>{1, 2}));
        QCOMPARE((*table.find("loss"))[1], 2);
        QCOMPARE(tail.damagedLines(), 2);
        QVERIFY(tail.endsInMidLine());

        std::ofstream(file, std::ios::app) << "5}\n";
        QCOMPARE(stepsOf(tail.read()), (std::vector<int64_t>{5}));
        QVERIFY(!tail.endsInMidLine() && !tail.hasShrunk());
        fs::resize_file(file, 20);
        QVERIFY(tail.hasShrunk());
    }

    void readsRowsOfOtherWriters_data() {
        QTest::addColumn<QByteArray>("line");
        QTest::addColumn<double>("loss");  // NaN for a damaged line
        // Written with single quotes, since moc cannot read raw strings.
        const auto row = [](const char* name, QByteArray line, double loss) {
            QTest::newRow(name) << line.replace('\'', '"') << loss;
        };
        row("byte-order mark", "\uFEFF{'step':7,'loss':2}", 2);
        row("Python's NaN and Infinity", "{'step':7,'a':NaN,'b':-Infinity,'c':inf,'loss':2}", 2);
        row("beyond 64 bits", "{'step':7,'loss':36893488147419103232}", 0x1p65);
        row("no leading zero", "{'step':7,'loss':.5}", 0.5);
        row("other types", "{'a':null,'b':true,'c':[1,{'loss':3}],'d':'}','loss':2 ,'step':7 }", 2);
        row("escaped name", "{'step':7,'lo\\u0073s':2}", 2);
        row("no step", "{'loss':2}", NAN);
        row("fractional step", "{'step':7.5,'loss':2}", NAN);
        row("malformed number", "{'step':7,'loss':2x}", NAN);
        row("two rows on a line", "{'step':7,'loss':2}{'step':8,'loss':2}", NAN);
        row("truncated, then another row", "{'step':7,'loss':{'step':8,'loss':2}", NAN);
        row("not an object", "[7,2]", NAN);
    }

    void readsRowsOfOtherWriters() {
        QFETCH(QByteArray, line);
        QFETCH(double, loss);
        const Scratch scratch;
        MetricTail tail(scratch.write("m", line.toStdString() + "\n"));
        const MetricTable table = tail.read();
        QCOMPARE(tail.damagedLines(), std::isnan(loss) ? 1 : 0);
        QCOMPARE(MetricsRow::parse(line.toStdString()).value_or(MetricsRow())["loss"], loss);
        if (std::isnan(loss)) return;
        QCOMPARE(stepsOf(table), (std::vector<int64_t>{7}));
        QCOMPARE(table.columns().size(), 1);
        QCOMPARE((*table.find("loss"))[0], static_cast<float>(loss));
    }

    void csvKeepsEveryDigitAndHasNoFormulas() {
        const Scratch scratch;
        const RunFolder first =
            writeRun(scratch, "=1+1", "{\"step\":1,\"loss\":-0.1234567890123456}\nbroken\n");
        const RunFolder second =
            writeRun(scratch, "b,\"c\"", "{\"step\":7,\"@cmd\":2,\" +x\":3,\"a;=b\":4}\n");
        writeMetricsCsv(scratch / "out.csv", {first, second});
        QCOMPARE(
            readText(scratch / "out.csv"),
            "run,step,loss,'@cmd,' +x,\"a;=b\"\n'=1+1,1,-0.1234567890123456,,,\n\"b,\"\"c\"\"\",7,,2,3,4\n");
        writeMetricsCsv(scratch / "out.csv", {first});
        QCOMPARE(readText(scratch / "out.csv"), "step,loss\n1,-0.1234567890123456\n");
    }
};

REGISTER_TEST(TestMetricTable)

}  // namespace tst_metric_table

#include "tst_metric_table.moc"
