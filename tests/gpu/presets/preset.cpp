#include "tests/gpu/presets/preset.h"

#include <fmt/ranges.h>

#include <regex>
#include <set>

#include "tests/support/testing.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/media/encode/mp4_writer.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::gpu {
namespace {

/// For each address that a preset has.
const std::map<std::string, std::string>& hollowModels() {
    static const std::map<std::string, std::string> folders{
        {"hf://Wan-AI/Wan2.1-T2V-1.3B-Diffusers", "wan-1.3b"},
        {"hf://Wan-AI/Wan2.1-T2V-14B-Diffusers", "wan-14b"},
        {"hf://Wan-AI/Wan2.1-I2V-14B-480P-Diffusers", "wan-i2v-14b"},
        {"hf://Wan-AI/Wan2.2-T2V-A14B-Diffusers", "wan-t2v-a14b"},
        {"hf://Wan-AI/Wan2.2-I2V-A14B-Diffusers", "wan-i2v-a14b"},
        {"hf://Wan-AI/Wan2.2-TI2V-5B-Diffusers", "wan-ti2v-5b"},
        {"hf://Efficient-Large-Model/SANA-Video_2B_480p_diffusers", "sana-video"},
        {"hf://Efficient-Large-Model/LongSANA_2B_480p_ode/checkpoints/LongSANA_2B_480p_ode.pt", "sana-video"},
        {"hf://guoyww/animatediff/mm_sd_v15_v2.ckpt", "motion-v2"},
        {"hf://guoyww/animatediff/v3_sd15_mm.ckpt", "motion-v3"},
        {"hf://facebook/dinov2-large", "dinov2-large"},
        {"hf://facebook/sam-vit-base", "sam-vit-base"}};
    return folders;
}

/// What each recipe's presets leave to the user. `@` is the folder of the inputs.
TextList blanksOf(const std::string& recipe, const std::string& preset) {
    if (recipe == "flow") return {"data.path=@/mixed"};
    if (recipe == "distill") return {"data.path=@/mixed/wide.txt"};
    if (recipe == "mae")
        return {preset == "mae/throughput" ? "data.path=" : "data.path=@/small", "data.epoch_clips=160000"};
    if (recipe == "autoencoder") return {"model.path=@/sd-1.5/vae", "data.path=@/mixed"};
    // One bucket, since cuDNN times its kernels in the first step of each, and that step would be counted.
    const std::string oneLength = "data.short_clips=skip";
    if (recipe == "text2video") return {"model.path=@/modelscope", "data.path=@/mixed", oneLength};
    if (recipe == "outpaint") return {"model.path=@/sd-2.1", "data.path=@/large"};
    if (recipe != "pose") return {"model.path=@/sd-1.5", "data.path=@/mixed", oneLength};
    TextList dancers{"model.path=@/sd-1.5", "data.path=demo://other-dancers", "data.stride=1"};
    // The same tensors train as they would around a checkpoint of stage 1.
    if (preset == "pose/stage-2") dancers.emplace_back("optimizer.train_only=[motion_modules]");
    return dancers;
}

void writeClip(const fs::path& file, Size size, int frames) {
    fs::create_directories(file.parent_path());
    writeAtomically(fs::path(file).replace_extension(".txt"), "a dog runs along a beach at sunset\n");
    Frames frame(1, size);
    std::ranges::fill(frame.rgb, 128);
    Mp4Writer writer(file, size, 16);
    for (int i = 0; i < frames; ++i) writer.add(frame);
    writer.finish();
}

}  // namespace

Preset Preset::read(const fs::path& file) {
    const TextList lines = split(readText(file), '\n');
    std::smatch match;
    if (lines.size() < 2 || !std::regex_search(lines[1], match, std::regex(R"((?:(\d+) × )?(\d+) GB GPU)")))
        throw BadInput("the second line of {} names no GPU", file.string());
    return {file, fs::absolute(file).parent_path().filename() / file.stem(),
            match[1].matched ? std::stoi(match[1]) : 1, std::stoi(match[2])};
}

std::vector<Preset> Preset::all() {
    std::set<fs::path> files;
    for (const fs::path& folder : fs::directory_iterator(testing::inSource("configs"))) {
        if (folder.filename() != "demo") files.insert(fs::directory_iterator(folder), {});
    }
    std::vector<Preset> presets;
    std::ranges::transform(files, std::back_inserter(presets), read);

    const auto addWorkload = [&](const std::string& name, const std::string& preset, TextList changes,
                                 std::map<std::string, double> targets) {
        changes.emplace_back("train.resident_blocks=0");
        presets.push_back({testing::inSource("configs") / (preset + ".yaml"), "workload/" + name, 1, 80,
                           changes, std::move(targets)});
    };
    addWorkload("wan-1.3b-33", "wan/lora-1.3b",
                {"data.path=@/mixed/wide.mp4", "train.activation_checkpointing=selective"},
                {{"traffic_gb", 450}, {"launches", 5000}, {"tflop", 240}});
    addWorkload(
        "wan-1.3b-33-fp8", "wan/lora-1.3b",
        {"data.path=@/mixed/wide.mp4", "train.activation_checkpointing=selective", "train.fp8_products=true"},
        {});
    addWorkload("wan-1.3b-81", "wan/lora-1.3b",
                {"data.path=@/mixed/wide.mp4", "data.frames=81", "train.activation_checkpointing=true"},
                {{"peak_gb", 10.8}});
    addWorkload("vit-b-64", "mae/throughput",
                {"data.path=", "train.batch_size=64", "train.activation_checkpointing=false"},
                {{"traffic_gb", 0.6 * 104}});
    addWorkload("modelscope", "text2video/modelscope",
                {"train.precision=fp16", "train.activation_checkpointing=false"},
                {{"traffic_gb", 0.6 * 197}});
    return presets;
}

int Preset::ranks() const {
    const bool isSharded = readText(file).find("strategy:") != std::string::npos;
    return isSharded ? cards : std::min(cards, 2);
}

int Preset::capability() const {
    return gigabytes <= 12 ? 86 : gigabytes <= 48 ? 89 : 90;
}

TextList Preset::settings(const fs::path& folder) const {
    std::smatch recipe;
    const std::string text = readText(file);
    std::regex_search(text, recipe, std::regex(R"(\nrecipe: (\w+))"));
    TextList settings = blanksOf(recipe[1], name);
    settings.insert(settings.end(), changes.begin(), changes.end());
    for (std::string& setting : settings) setting = replaceAll(setting, "@", folder.string());

    const Config config = loadConfig(recipeCatalog(), file, settings);
    for (const Setting& setting : config.schema().settings) {
        const auto* value = std::get_if<std::string>(&config.value(setting.key));
        if (value != nullptr && value->starts_with("hf://"))
            settings.push_back(
                fmt::format("{}={}", setting.key, (folder / hollowModels().at(*value)).string()));
    }
    // Further steps of the sampler take only time.
    if (config.schema().find("preview.steps") != nullptr) settings.emplace_back("preview.steps=2");
    settings.emplace_back("ema.start=0");  // so that its memory is taken within the steps that are tried
    TextList devices(ranks());
    for (size_t i = 0; i < devices.size(); ++i) devices[i] = fmt::format("cuda:{}", i);
    settings.push_back(fmt::format("devices=[{}]", fmt::join(devices, ",")));
    return settings;
}

void writeInputs(const fs::path& folder) {
    const testing::Outcome outcome = testing::runProgram(
        REELSMITH_PYTHON, {"-B", testing::inSource("tests/gpu/presets/hollow_models.py"), folder});
    if (outcome.status != 0) throw std::runtime_error("the models could not be written: " + outcome.err);
    writeClip(folder / "mixed/wide.mp4", {832, 480}, 96);
    writeClip(folder / "mixed/square.mp4", {640, 640}, 96);
    writeClip(folder / "mixed/short.mp4", {480, 832}, 20);
    writeClip(folder / "small/first.mp4", {320, 240}, 64);
    writeClip(folder / "small/second.mp4", {426, 240}, 64);
    writeClip(folder / "large/only.mp4", {1920, 1440}, 130);
}

}  // namespace reelsmith::gpu
