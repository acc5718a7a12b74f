#include "tests/support/imports.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/import/shell_commands.h"

namespace tst_mae_import {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Kind = ImportNote::Kind;

std::string launcher() {
    return "#!/bin/bash\n"
           "export GPUS=4  # it's a small machine\n"
           "cores=$(( $(nproc) / GPUS ))\n"
           "HOST=$1\n"
           "NAME=giant-run\n"
           "OUT=\"/runs/${NAME}\"\n"
           "#LIST=/old.csv\n"
           "LIST='/my clips/train.csv'\n"
           "FLASH=1 torchrun --nproc_per_node=\"$GPUS\" --master_addr ${HOST} \\\n"
           "  pretrain_main_bf16.py \\\n"
           "  --model pixel_pretrain_videomae_giant_patch14_224 --data_path \"$LIST\" \\\n"
           "  --output_dir $OUT --log_dir ${OUT}/$(date +%F) \\\n"
           "  --gpus_not_equal_num_shards --epochs 30 --batch_size=12 --sampling_rate 3 \\\n"
           "  --lr 4e-3 --min_lr 1e-6 --opt_betas 0.85 0.98 --warmup_steps -1 --clip_grad 0.02 \\\n"
           "  --input_size 196 --warmup_lr 1e-7 --mask_rato 0.8 2>&1 | tee log.txt\n";
}

/// The last command of a script, with | between its words.
std::string lastCommand(const std::string& script) {
    std::string words;
    const std::vector<ShellCommand> commands = readShellCommands(script, "a.sh");
    for (const ShellWord& word : commands.back()) words += "|" + word.text;
    return words.substr(1);
}

}  // namespace

class TestMaeImport : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsALaunchScript_data() {
        QTest::addColumn<std::string>("script");
        QTest::newRow("as written") << launcher();
        QTest::newRow("from Windows") << "\xEF\xBB\xBF" + replaceAll(launcher(), "\n", "\r\n");
        QTest::newRow("with blanks at the ends of lines") << replaceAll(launcher(), "\n", "  \n");
        QTest::newRow("without its first line") << launcher().substr(12);
    }

    void readsALaunchScript() {
        QFETCH(std::string, script);
        const Import import(script);
        const Config& config = *import.parsed.config;
        QCOMPARE(config.text("model.size"), "giant");
        QCOMPARE(config.text("data.path"), "/my clips/train.csv");
        QCOMPARE(config.text("output.path"), "/runs/giant-run");
        QCOMPARE(import["train.steps"], "30 epochs");
        QCOMPARE(import["optimizer.warmup_steps"], "40 epochs");
        QCOMPARE(import["checkpoint.every"], "20 epochs");
        QCOMPARE(config.integer("train.batch_size"), 12);
        QCOMPARE(config.integer("data.stride"), 3);
        QCOMPARE(config.integer("data.height"), 196);
        QVERIFY(config.flag("data.per_machine"));
        QCOMPARE(config.integer("data.epoch_clips"), 160'000);
        QCOMPARE(config.real("optimizer.lr") * config.real("optimizer.final_ratio"), 1e-6);
        QCOMPARE(config.real("optimizer.beta1"), 0.85);
        QCOMPARE(config.real("optimizer.clip_norm"), 0.02);
        QCOMPARE(import.keys(Kind::NoEffect), "log_dir warmup_steps warmup_lr");
        QCOMPARE(import.keys(Kind::Unsupported), "");
        VERIFY_CONTAINS(import.result.report(), "mask_rato: it is left out; did you mean mask_ratio?");
    }

    void argumentsWinOverTheScriptOrStandAlone() {
        const Scratch scratch;
        const fs::path script =
            scratch.write("a.sh", "python pretrain_main_bf16.py --data_path $1 --seed 3 \"$@\"");
        VERIFY_CONTAINS(complaint([&] { importConfig(script); }),
                        "a.sh:1: data_path: ${...} is not expanded");
        const std::string both = importConfig(script, {"--data_path", "/a b.csv"}).yaml;
        VERIFY_CONTAINS(both, "/a b.csv");
        VERIFY_CONTAINS(both, "seed: 3");

        const ImportedConfig alone =
            importConfig({}, {"--use_synthetic", "--mean", "0.5", "0.5", "0.4", "--resume", "c.pth"});
        const Config config = *parseConfig(recipeCatalog(), alone.yaml, "/ours.yaml").config;
        QVERIFY(config.flag("data.synthetic"));
        QCOMPARE(config.list("data.mean"), (TextList{"0.5", "0.5", "0.4"}));
        QCOMPARE(config.integer("train.batch_size"), 64);
        VERIFY_CONTAINS(alone.yaml, "# Not supported: resume: its weights start a new run");
    }

    void rejectsAmbiguousScripts_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("expected");
        QTest::newRow("no command") << "echo hello" << "no command that runs a .py file";
        QTest::newRow("two commands")
            << "python pretrain_main.py --seed 1\npython pretrain_main.py --seed 2" << "lines 2, 3";
        QTest::newRow("fine-tuning") << "python finetune_main.py --model vit_base_patch16_224" << "V-SWIFT";
        QTest::newRow("another model") << "python pretrain_main.py --model vit" << "but found \"vit\"";
        QTest::newRow("no value") << "python pretrain_main.py --data_path --seed 1"
                                  << "data_path: it needs a value";
        QTest::newRow("a word for a number") << "python pretrain_main.py \\\n --epochs many" << ":3: epochs";
        QTest::newRow("a lost backslash")
            << "python pretrain_main.py --seed 1\n --lr 1" << ":3: --lr begins a command";
        QTest::newRow("an open quote")
            << "A=\"b\npython pretrain_main.py --seed 1" << ":2: this \" is never closed";
        QTest::newRow("endless") << "A=aa\n" + QString("A=$A$A\n").repeated(40) << "repeat too much";
    }

    void rejectsAmbiguousScripts() {
        QFETCH(QString, script);
        QFETCH(QString, expected);
        VERIFY_CONTAINS(complaint([&] { Import("#!/bin/sh\n" + script.toStdString()); }),
                        expected.toStdString());
    }

    void readsWordsAsTheShellDoes_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("words");
        // NOLINTNEXTLINE(modernize-raw-string-literal): moc misreads quotes in raw strings
        QTest::newRow("quotes") << "A=1; p '$A b' \"$A b\" a\\ b#c '' # d" << "p|$A b|1 b|a b#c|";
        QTest::newRow("splitting") << "A='-a  1'; B=; p $A $B \"$A\"" << "p|-a|1|-a  1";
        QTest::newRow("appending") << "A=a; A+=b; A=\"$A c\"; p $A" << "p|ab|c";
        QTest::newRow("arrays") << "A=(\n a 'b c' # d\n)\nA+=(e)\np \"${A[@]}\"" << "p|a|b c|e";
        QTest::newRow("defaults") << "A=1; p ${A:-2} ${B:-\"$A/x\"} ${1:-3}" << "p|1|1/x|3";
        QTest::newRow("home") << "p $HOME/a" << "p|~/a";
        QTest::newRow("nothing is run") << "p $(touch a) `b` $UNSET" << "p|${touch a}|${b}|${UNSET}";
        QTest::newRow("set in a branch") << "A=0\nif t; then A=1; else B=2; fi\np $A $B" << "p|${A}|${B}";
        QTest::newRow("set on a condition") << "A=0; t && A=1\np $A" << "p|${A}";
        QTest::newRow("redirected") << "p a >log 2>&1 b &" << "p|a|b";
        QTest::newRow("after a document") << "cat <<E\nit's\nE\np a" << "p|a";
    }

    void readsWordsAsTheShellDoes() {
        QFETCH(QString, script);
        QTEST(QString::fromStdString(lastCommand(script.toStdString())), "words");
    }
};

REGISTER_TEST(TestMaeImport)

}  // namespace tst_mae_import

#include "tst_mae_import.moc"
