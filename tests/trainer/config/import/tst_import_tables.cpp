#include "tests/support/imports.h"
#include "trainer/base/text/strings.h"

namespace tst_import_tables {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

using Kind = ImportNote::Kind;
using Values = std::map<std::string, std::string>;

/// A file of tests/inputs, with one piece of it replaced.
std::string input(const std::string& name, const std::string& from = {}, const std::string& to = {}) {
    std::string text = readText(inSource("tests/inputs") / name);
    if (from.empty()) return text;
    if (text.find(from) == std::string::npos) throw std::logic_error(name + " does not have " + from);
    return replaceAll(text, from, to);
}

void expectValues(const Import& import, const Values& values) {
    for (const auto& [key, value] : values)
        QCOMPARE(fmt::format("{}: {}", key, import[key]), fmt::format("{}: {}", key, value));
}

}  // namespace

class TestImportTables : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void motionTraining() {
        const Import import(input("animatediff.yaml"));
        QCOMPARE(import.result.recipe, "animatediff");
        QCOMPARE(import.keys(Kind::Unknown) + import.keys(Kind::Unsupported), "");
        expectValues(import, {{"model.train", "\"motion\""},
                              {"model.resnet_norm", "\"pooled\""},
                              {"model.mid_module", "\"false\""},
                              {"model.positions", "24"},
                              {"data.height", "192"},
                              {"data.width", "320"},
                              {"data.frames", "12"},
                              {"data.stride", "4"},
                              {"data.flip", "true"},
                              {"train.steps", "3 epochs"},
                              {"checkpoint.every", "5 epochs"},
                              {"optimizer.lr", "3.0e-05"},
                              {"optimizer.warmup_steps", "0"},
                              {"optimizer.scale_lr", "false"},
                              {"ema.decay", "0"},
                              {"train.caption_dropout", "0.1"},
                              {"diffusion.beta_schedule", "\"linear\""},
                              {"preview.prompts", "[a kite in the wind, \"rain, seen from a porch\"]"},
                              {"seed", "42"}});
        VERIFY_CONTAINS(import.keys(Kind::NoEffect), "lr_warmup_steps scale_lr ema_decay");
    }

    void imageFineTuning() {
        const Import import(
            replaceAll(input("animatediff.yaml", "image_finetune: false", "image_finetune: true"),
                       "[motion_modules.]", "[attn2]"));
        expectValues(
            import,
            {{"model.train", "\"image\""}, {"data.frames", "1"}, {"optimizer.train_only", "[attn2]"}});
        VERIFY_CONTAINS(import.keys(Kind::NoEffect), "unet_additional_kwargs.use_motion_module");
    }

    void unsupportedKeysAreReported() {
        const Import import(input("animatediff.yaml", "    temporal_position_encoding: true\n", ""));
        QCOMPARE(import.keys(Kind::Unsupported),
                 "unet_additional_kwargs.motion_module_kwargs.temporal_position_encoding");
        const Import lists(input("outpaint.yaml", "[lists/walks.csv]", "[a.csv, b.csv]"));
        QCOMPARE(lists.keys(Kind::Unsupported), "train_data.csv_path");
    }

    void outpainting() {
        const Import import(input("outpaint.yaml"));
        QCOMPARE(import.result.recipe, "outpaint");
        QCOMPARE(import.keys(Kind::Unknown) + import.keys(Kind::Unsupported), "");
        expectValues(import,
                     {{"model.checkpoint", "\"/start.ckpt\""},
                      {"model.motion_module", "\"\""},
                      {"model.positions", "32"},
                      {"anchor.tokens", "16"},
                      {"data.height", "256"},
                      {"data.width", "384"},
                      {"data.stride", "2"},
                      {"data.max_stride", "16"},
                      {"windows.min_anchor_height", "300"},
                      {"windows.max_anchor_height", "700"},
                      {"windows.min_anchor_width", "400"},
                      {"windows.max_anchor_width", "900"},
                      {"windows.min_overlap_y", "0.2"},
                      {"windows.min_overlap_x", "-0.05"},
                      {"windows.max_overlap_x", "0.8"},
                      {"train.anchor_dropout", "0.15"},
                      {"optimizer.schedule", "\"cosine\""},
                      {"optimizer.warmup_steps", "200"},
                      {"optimizer.lr_ratios", "[_ip = 3, image_proj_model = 3, add_cond_embedding = 3]"},
                      {"optimizer.train_only", "[_ip, image_proj_model, add_cond_embedding, conv_in]"},
                      {"diffusion.prediction", "\"v\""},
                      {"diffusion.zero_terminal_snr", "true"},
                      {"seed", "\"random\""}});
    }

    void theRestTrainsAtItsOwnRate() {
        expectValues(
            Import(input("outpaint.yaml", "[3, 0]", "[1, 0.25]")),
            {{"optimizer.train_only", "[]"},
             {"optimizer.lr_ratios",
              "[_ip = 1, image_proj_model = 1, add_cond_embedding = 1, conv_in = 1, \"* = 0.25\"]"}});
    }

    void namesOfAbsentLayersAreDropped() {
        expectValues(Import(input("outpaint.yaml", "cross_attention: true", "cross_attention: false")),
                     {{"optimizer.train_only", "[conv_in]"}, {"optimizer.lr_ratios", "[]"}});
    }

    void contradictionsAreRefused() {
        VERIFY_CONTAINS(
            complaint([] { const Import import(input("outpaint.yaml", "\nuse_fps_condition: true", "")); }),
            "must agree");
        VERIFY_CONTAINS(complaint([] {
                            const Import import(input("outpaint.yaml", "[700, 300, 900, 400]", "[700, 300]"));
                        }),
                        "anchor_size: expected at least 4 numbers");
        VERIFY_CONTAINS(
            complaint([] { const Import import(input("animatediff.yaml", "max_train_epoch: 3", "")); }),
            "max_train_steps: is -1, so max_train_epoch must be given");
    }
};

REGISTER_TEST(TestImportTables)

}  // namespace tst_import_tables

#include "tst_import_tables.moc"
