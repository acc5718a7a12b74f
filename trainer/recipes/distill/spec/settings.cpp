#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::distill {
namespace {

Setting copyOf(const Settings& settings, std::string_view key, std::string help = {}) {
    Setting setting = *std::ranges::find(settings, key, &Setting::key);
    if (!help.empty()) setting.help = std::move(help);
    return setting;
}

Setting withKey(Setting setting, std::string key) {
    setting.key = std::move(key);
    return setting;
}

Settings dataSettings() {
    const Settings clips = clipSettings();
    Setting prompts =
        copyOf(clips, "data.path",
               "A text file with a prompt on each line, or a folder of LMDB shards, whose first "
               "frames the videos start from.");
    prompts.label = "Prompts";
    return {
        prompts,
        optionalPath("data.later_prompts", "Later prompts",
                     "A second list, paired with the first by line, whose prompt takes over in mid-video."),
        copyOf(clips, "data.encoding",
               "That of prompt lists that are not Unicode, such as windows-1252 or gbk."),
        {.key = "data.switch_at",
         .label = "Switch at",
         .type = SettingType::Real,
         .defaultValue = "0.5",
         .help = "The share of a video after which the later prompt takes over.",
         .max = 1},
        copyOf(clips, "data.width", "Of the videos that the generator makes, in pixels."),
        copyOf(clips, "data.height", "In pixels."),
        copyOf(clips, "data.frames", "Frames in a video that the teacher judges."),
        copyOf(clips, "data.max_broken",
               "An LMDB entry that is not finite is replaced by others. Past this share of them, the run "
               "saves and stops."),
        copyOf(clips, "data.workers", "Threads that read first frames ahead of training."),
        copyOf({textSetting()}, "train.text",
               "checked leaves out the blank lines of a prompt list, and as_given trains on them as empty "
               "prompts."),
    };
}

Settings rolloutSettings() {
    return {
        optionalPath("model.generator", "Generator",
                     "Its starting weights, in place of those of model.path. Of a model.pt, the generator.",
                     /*basic=*/true),
        {.key = "rollout.timesteps",
         .label = "Timesteps",
         .type = SettingType::Words,
         .defaultValue = TextList{"1000", "960", "889", "727"},
         .help = "The generator's steps, descending from pure noise at 1000.",
         .basic = true},
        {.key = "rollout.warp",
         .label = "Warp timesteps",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Shift those timesteps by rollout.shift first."},
        {.key = "rollout.shift",
         .label = "Shift of the levels",
         .type = SettingType::Real,
         .defaultValue = "7",
         .help = "Each timestep takes the nearest of 1,000 noise levels, which are spaced with this shift.",
         .min = 0.01,
         .max = 100},
        {.key = "rollout.chunk",
         .label = "Chunk",
         .type = SettingType::Integer,
         .defaultValue = "10",
         .help =
             "Latent frames that the generator makes at once. The first chunk also takes those left over.",
         .min = 1,
         .max = 1024,
         .basic = true},
        {.key = "rollout.remembered_chunks",
         .label = "Chunks remembered",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "How many earlier chunks the generator attends to; 0 is all.",
         .max = 1024},
        {.key = "rollout.most_frames",
         .label = "Longest rollout",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "Above data.frames, each video has a random length up to this, and its end is judged.",
         .max = 65536},
        {.key = "rollout.exit",
         .label = "Exit step",
         .type = SettingType::Choice,
         .defaultValue = "shared",
         .help = "The step at which a chunk ends and takes its gradient: a random one for the whole video, "
                 "one for each chunk, or the last.",
         .choices = {"shared", "per_chunk", "last"}},
        {.key = "rollout.finish_before_caching",
         .label = "Finish before caching",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Take a chunk through the steps after its exit before later chunks see it."},
        {.key = "rollout.cache_timestep",
         .label = "Cache noise",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "Later chunks see a chunk with the noise of this timestep; 0 is clean.",
         .max = 1000},
    };
}

Settings teacherSettings() {
    const Settings model = videoModelSettings();
    return {
        optionalPath("teacher.path", "Teacher",
                     "SANA-Video or Wan 2.1, in any form that model.path takes. Empty means model.path.",
                     /*basic=*/true),
        optionalPath("teacher.text_encoder", "Teacher's text encoder",
                     "For a Wan teacher: umT5, if teacher.path has none."),
        optionalPath("teacher.tokenizer", "Teacher's tokenizer",
                     "For a Wan teacher, if neither of the two has one."),
        withKey(copyOf(model, "model.text_tokens", "For a Wan teacher: how many tokens of a prompt it sees."),
                "teacher.text_tokens"),
        {.key = "teacher.guidance",
         .label = "Guidance",
         .type = SettingType::Real,
         .defaultValue = "4",
         .help = "The teacher's guidance, which the generator learns to do without; 1 is none.",
         .max = 100,
         .basic = true},
        withKey(copyOf(samplerSettings(), "preview.negative_prompt"), "teacher.negative_prompt"),
    };
}

Settings criticSettings() {
    const Settings optimizer = optimizerSettings();
    Settings settings{
        optionalPath("critic.path", "Critic",
                     "Its starting weights, in place of those of model.path. Of a model.pt, the critic."),
        {.key = "critic.updates",
         .label = "Updates per generator's",
         .type = SettingType::Integer,
         .defaultValue = "5",
         .help = "Each step updates the critic, and one in this many the generator too.",
         .min = 1,
         .max = 1000,
         .fixedInRun = true,
         .basic = true},
        withKey(copyOf(optimizer, "optimizer.lr",
                       "The critic's rate, where optimizer.lr is the generator's. They share the schedule."),
                "critic.lr")};
    for (const std::string name : {".beta1", ".beta2", ".clip_norm"})
        settings.push_back(withKey(copyOf(optimizer, "optimizer" + name), "critic" + name));
    return settings;
}

Settings scoreSettings() {
    return {
        {.key = "diffusion.shift",
         .label = "Timestep shift",
         .type = SettingType::Real,
         .defaultValue = "5",
         .help = "Above 1, teacher and critic judge more videos at high noise.",
         .min = 0.01,
         .max = 100},
        {.key = "diffusion.least_timestep",
         .label = "Least timestep",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "The lowest that is drawn for judging, before the shift; exit is that of the rollout's exit "
                 "step.",
         .max = 999,
         .choices = {"exit"}},
        {.key = "diffusion.below_first_step",
         .label = "Stay below the first step",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Draw only below the first of rollout.timesteps."},
    };
}

Settings outputSettings() {
    const Settings sampler = samplerSettings();
    return {
        copyOf(sampler, "preview.prompts"),
        {.key = "preview.later_prompts",
         .label = "Later prompts",
         .type = SettingType::Lines,
         .defaultValue = TextList{},
         .help = "Each takes over from the prompt in the same place of preview.prompts, at data.switch_at."},
        {.key = "preview.lengths",
         .label = "Lengths",
         .type = SettingType::Words,
         .defaultValue = TextList{},
         .help = "Frame counts, at each of which every prompt is rendered. Empty means data.frames.",
         .basic = true},
        copyOf(sampler, "preview.seed"),
        copyOf(sampler, "preview.batch_size"),
        {.key = "sample.first_frame",
         .label = "First frame",
         .type = SettingType::InputPath,
         .defaultValue = "",
         .help = "A picture, or a clip whose first frame it is, that previews start from.",
         .mayBeFile = true},
        {.key = "export.layout",
         .label = "Export layout",
         .type = SettingType::Choice,
         .defaultValue = "original",
         .help = "For the whole generator: a model.pt with the original keys, or a diffusers folder.",
         .choices = {"original", "diffusers"}},
    };
}

}  // namespace

Schema schema() {
    Settings cache = cacheSettings();
    std::erase_if(cache, [](const Setting& setting) { return setting.key == "cache.variants"; });
    return {
        .recipe = "distill",
        .info = info(),
        .title = "Distillation",
        .summary = "Turns SANA-Video into a generator that streams video in four steps, from prompts alone.",
        .settings = withDefaults(withEngineSettings({videoModelSettings(), rolloutSettings(), loraSettings(),
                                                     dataSettings(), cache, teacherSettings(),
                                                     criticSettings(), scoreSettings(), outputSettings()}),
                                 {{"data.width", "832"},
                                  {"data.height", "480"},
                                  {"data.frames", "81"},
                                  {"preview.fps", "16"},
                                  {"optimizer.lr", "2e-6"},
                                  {"optimizer.beta1", "0"},
                                  {"optimizer.clip_norm", "10"},
                                  {"critic.lr", "4e-7"},
                                  {"critic.beta1", "0"},
                                  {"critic.clip_norm", "10"},
                                  {"checkpoint.keep_best", "0"}})};
}

}  // namespace reelsmith::distill
