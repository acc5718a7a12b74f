// The arguments of V-SWIFT's pretrain_main_bf16.py. The defaults are its defaults.

#include "trainer/recipes/catalog/import/importers.h"

namespace reelsmith::mae {
namespace {

constexpr std::string_view modelPrefix = "pixel_pretrain_videomae_";

bool recognises(const ForeignConfig& foreign) {
    if (!foreign.program) return false;
    return foreign.program->empty() || foreign.program->starts_with("pretrain_main") ||
           foreign.text("model").starts_with(modelPrefix);
}

std::string sizeOf(const ConfigConverter& t) {
    const std::string model = t.text("model", "pixel_pretrain_videomae_base_patch16_224");
    for (const char* size : {"small", "base", "large", "huge", "giant"}) {
        if (model == fmt::format("{}{}_patch{}_224", modelPrefix, size, size[0] == 'g' ? 14 : 16))
            return size;
    }
    t.reject("model", fmt::format("expected {}SIZE_patch16_224 with small, base, large or huge, or "
                                  "{}giant_patch14_224, but found \"{}\"",
                                  modelPrefix, modelPrefix, model));
}

void translateModel(ConfigConverter& t) {
    t.derive({"model"}, "model.size", sizeOf(t));
    t.rename("tubelet_size", "model.tubelet");
    t.rename("decoder_depth", "model.decoder_depth");
    t.rename("drop_path", "model.drop_path");
    t.rename("finetune", "model.path");
    if (!t.text("resume").empty()) {
        t.derive({"resume"}, "model.path", t.text("resume"));
        t.unsupported("resume",
                      "its weights start a new run, as model.path; its optimizer and epoch are not read");
    }
    t.noEffect({"resume"}, "it is empty");
    t.expect("start_epoch", "0");
    t.noEffect({"auto_resume"}, "the same --run-dir always continues a run");
}

void translateData(ConfigConverter& t) {
    t.rename("use_synthetic", "data.synthetic");
    if (t.flag("use_synthetic", false)) {
        t.noEffect({"data_path", "data_root"}, "synthetic clips read nothing");
    } else {
        t.rename("data_path", "data.path");
        t.rename("data_root", "data.root");
    }
    t.rename("num_frames", "data.frames");
    t.rename("sampling_rate", "data.stride");
    t.derive({}, "data.short_clips", "scatter");
    t.rename("input_size", "data.width");
    t.rename("input_size", "data.height");
    t.rename("use_random_horizontal_flip", "data.flip");
    t.rename("use_decord_bgr", "data.bgr");
    for (const std::string key : {"mean", "std"}) {
        if (t.numbers(key, {"0", "0", "0"}).size() != 3) t.reject(key, "expected three numbers");
        t.rename(key, "data." + key);
    }
    t.rename("gpus_not_equal_num_shards", "data.per_machine");
    if (t.flag("gpus_not_equal_num_shards", false)) {
        t.rename("set_max_sample", "data.epoch_clips", "160000");
    } else {
        t.noEffect({"set_max_sample"}, "with one list, an epoch is that list");
    }
    t.rename("dali_py_num_workers", "data.workers");
    t.noEffect({"dali_num_threads"}, "there is no DALI; data.workers sets the threads that decode");
}

void translateOptimizer(ConfigConverter& t) {
    const double rate = t.number("lr", 1.5e-4);
    const double last = t.number("min_lr", 1e-5);
    t.rename("lr", "optimizer.lr");
    if (last > rate) {
        t.unsupported("min_lr", "it is above lr, and here the rate cannot rise after the warm-up");
        t.derive({}, "optimizer.final_ratio", "1");
    } else {
        t.derive({"min_lr"}, "optimizer.final_ratio", fmt::format("{:.6g}", last == rate ? 1 : last / rate),
                 "as a share of the rate");
    }
    if (t.number("warmup_steps", -1) > 0) {
        t.rename("warmup_steps", "optimizer.warmup_steps");
        t.noEffect({"warmup_epochs"}, "warmup_steps takes its place");
    } else {
        t.derive({"warmup_epochs"}, "optimizer.warmup_steps", t.text("warmup_epochs", "40") + " epochs");
        t.noEffect({"warmup_steps"}, "warmup_epochs counts unless this is above 0");
    }
    t.noEffect({"warmup_lr"}, "V-SWIFT ignores it too, and warms up from 0");
    const TextList betas = t.list("opt_betas", {"0.9", "0.95"});
    if (betas.size() != 2) t.reject("opt_betas", "expected two numbers");
    t.derive({"opt_betas"}, "optimizer.beta1", betas[0]);
    t.derive({"opt_betas"}, "optimizer.beta2", betas[1]);
    t.rename("opt_eps", "optimizer.epsilon");
    t.rename("clip_grad", "optimizer.clip_norm");
    t.rename("weight_decay", "optimizer.weight_decay");
    t.rename("weight_decay_end", "optimizer.final_weight_decay");
}

void translate(ConfigConverter& t) {
    for (const char* key : {"data_path", "data_root", "finetune", "resume", "output_dir"}) {
        if (t.text(key) == "true") t.reject(key, "it needs a value");  // as a switch reads
    }
    translateModel(t);
    translateData(t);
    translateOptimizer(t);
    t.rename("seed", "seed");
    t.rename("batch_size", "train.batch_size", "64");
    t.rename("mask_ratio", "train.mask_ratio");
    t.rename("with_checkpoint", "train.activation_checkpointing");
    t.derive({"epochs"}, "train.steps", t.text("epochs", "400") + " epochs");
    const std::string saving = t.text("save_ckpt_freq", "20") + " epochs";
    t.derive({"save_ckpt_freq"}, "checkpoint.every", saving);
    t.derive({}, "preview.every", saving);
    if (t.has("output_dir"))
        t.derive({"output_dir"}, "output.path", t.text("output_dir"), "each run gets a folder in it");
    t.noEffect({"log_dir"}, "TensorBoard's files are in the run folder");
    t.noEffect({"print_freq"}, "every step is recorded");
}

}  // namespace

Importer importer() {
    return {"V-SWIFT", "mae", recognises, translate};
}

}  // namespace reelsmith::mae
