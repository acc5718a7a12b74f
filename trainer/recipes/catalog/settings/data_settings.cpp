#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith {

Settings clipSettings() {
    return {
        {.key = "data.path",
         .label = "Clips",
         .type = SettingType::InputPath,
         .help =
             "A folder of videos, pictures or frames, or a list of them (CSV, TSV, JSON Lines). The caption "
             "of name.mp4 is read from the list or from name.txt.",
         .fixedInRun = true,
         .mayBeFile = true,
         .basic = true},
        {.key = "data.root",
         .label = "List's clips folder",
         .type = SettingType::OutputPath,  // the kind of path that may be empty
         .defaultValue = "",
         .help = "The folder that a list's paths start from. Empty means the folder that the list is in.",
         .fixedInRun = true},
        {.key = "data.path_column",
         .label = "Path column",
         .type = SettingType::Text,
         .defaultValue = "",
         .help = "A list's column of paths. Empty finds a usual name, such as path, file_name or videoid.",
         .fixedInRun = true},
        {.key = "data.caption_column",
         .label = "Caption column",
         .type = SettingType::Text,
         .defaultValue = "",
         .help = "A list's column of captions, or their key in JSON. Empty finds a usual name, such as "
                 "caption or text.",
         .fixedInRun = true},
        {.key = "data.encoding",
         .label = "Text encoding",
         .type = SettingType::Text,
         .defaultValue = "",
         .help = "That of lists and captions that are not Unicode, such as windows-1252, gbk or cp932. Files "
                 "in UTF-8, or with a byte-order mark, are read as they are."},
        {.key = "data.pictures",
         .label = "Pictures",
         .type = SettingType::Choice,
         .defaultValue = "auto",
         .help =
             "What the pictures in a folder are. auto takes numbered ones without captions of their own for "
             "the frames of a clip if they look like those of one video, and others for stills.",
         .choices = {"auto", "stills", "frames", "ignore"}},
        {.key = "data.folder_repeats",
         .label = "Repeats in folder names",
         .type = SettingType::Choice,
         .defaultValue = "warn",
         .help = "apply reads a subfolder called 10_dog as kohya's trainers do: its clips train 10 times an "
                 "epoch, and dog is the caption of those that have none. The others take it for a plain "
                 "name, and warn says so.",
         .choices = {"warn", "ignore", "apply"}},
        {.key = "data.source_columns",
         .label = "Sources' columns",
         .type = SettingType::Choice,
         .defaultValue = "sources",
         .help =
             "Which of a list's rows use the columns resolutions, lengths, masks, weight and regularisation: "
             "those that name a folder or list of clips, all rows, or none.",
         .choices = {"sources", "all", "ignore"}},
        {.key = "data.scan",
         .label = "Scan",
         .type = SettingType::Choice,
         .defaultValue = "quick",
         .help = "quick indexes a video's packets where they can be trusted, so some damage is found only "
                 "when the clip is loaded. deep decodes every frame first, which takes far longer.",
         .choices = {"quick", "deep"}},
        {.key = "data.width",
         .label = "Width",
         .type = SettingType::Integer,
         .defaultValue = "256",
         .help = "In pixels. Clips are scaled to cover width and height, then cropped.",
         .min = 8,
         .max = 8192,
         .basic = true},
        {.key = "data.height",
         .label = "Height",
         .type = SettingType::Integer,
         .defaultValue = "256",
         .help = "In pixels. Previews have the same size and length as the training clips.",
         .min = 8,
         .max = 8192,
         .basic = true},
        {.key = "data.frames",
         .label = "Frames",
         .type = SettingType::Integer,
         .defaultValue = "16",
         .help = "Frames in a training clip. Stills train in batches of their own, with one frame.",
         .min = 1,
         .max = 4096,
         .basic = true},
        {.key = "data.stride",
         .label = "Stride",
         .type = SettingType::Integer,
         .defaultValue = "1",
         .help = "Take every nth frame.",
         .min = 1,
         .max = 4096,
         .basic = true},
        {.key = "data.fps",
         .label = "Frame rate",
         .type = SettingType::Real,
         .defaultValue = "0",
         .help = "Take frames at this rate, by their timestamps, in place of the stride. 0 uses the stride.",
         .max = 1000},
        {.key = "data.short_clips",
         .label = "Short clips",
         .type = SettingType::Choice,
         .defaultValue = "shorten",
         .help =
             "For a file too short for the stride or rate. shorten keeps its speed in a shorter bucket, and "
             "leaves it out if it fills none. skip leaves it out. The rest change its speed: spread spaces "
             "the frames evenly over all of it, and scatter draws them at random or else repeats the first. "
             "The others use the largest stride that fits; if there are still too few frames, shrink leaves "
             "it out, hold repeats the last frame, loop starts again and bounce plays backwards.",
         .choices = {"shorten", "skip", "shrink", "hold", "loop", "bounce", "spread", "scatter"},
         .fixedInRun = true},
        {.key = "data.aspects",
         .label = "Aspect buckets",
         .type = SettingType::Words,
         .defaultValue = TextList{},
         .help =
             "Shapes such as 16:9, 1:1 and 9:16, or auto for the usual ones, each with the area of width by "
             "height. given is that size itself, and turned is it on its side. A clip takes the nearest. "
             "Empty gives every clip the one size.",
         .fixedInRun = true},
        {.key = "data.lengths",
         .label = "Length buckets",
         .type = SettingType::Words,
         .defaultValue = TextList{},
         .help =
             "Smaller frame counts, for files too short for data.frames. A clip takes the longest that "
             "it fills. If this is empty, shorten takes three quarters, a half and a quarter of data.frames.",
         .fixedInRun = true},
        {.key = "data.random_start",
         .label = "Random start",
         .type = SettingType::Flag,
         .defaultValue = "true",
         .help = "Take the frames from a random place in the file each time, and not from its start."},
        {.key = "data.random_crop",
         .label = "Random crop",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Crop at a random place each time, and not in the centre. All of a clip's frames share it."},
        {.key = "data.flip",
         .label = "Random flip",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Mirror half of the samples, left to right. Not for captions that speak of left and right."},
        {.key = "data.max_broken",
         .label = "Share that may break",
         .type = SettingType::Real,
         .defaultValue = "0.1",
         .help = "A clip that can no longer be read is replaced by others. Past this share of them, the run "
                 "saves and stops.",
         .max = 1},
        {.key = "data.workers",
         .label = "Loader threads",
         .type = SettingType::Integer,
         .defaultValue = "auto",
         .help = "Threads that decode clips ahead of training. auto takes all but one of a rank's cores, and "
                 "fewer for large clips. The result does not depend on it.",
         .min = 1,
         .max = 256,
         .choices = {"auto"}},
    };
}

Settings sourceSettings() {
    Setting masks =
        optionalPath("data.masks", "Loss masks",
                     "A folder with a picture, a video or a folder of frames for each clip, of the "
                     "same name. White trains, black does not, and grey in proportion.");
    masks.mayBeFile = false;
    return {masks,
            optionalPath("data.regularisation", "Regularisation clips",
                         "A folder or list of other clips that train without the trigger word, so that the "
                         "model keeps what it knows."),
            {.key = "data.regularisation_weight",
             .label = "Regularisation weight",
             .type = SettingType::Real,
             .defaultValue = "1",
             .help = "Multiplies the loss of the clips of data.regularisation.",
             .max = 1000,
             .fixedInRun = true}};
}

Settings captionSettings() {
    return {
        {.key = "data.trigger_word",
         .label = "Trigger word",
         .type = SettingType::Text,
         .defaultValue = "",
         .help = "Takes the place of [trigger] in captions, and is put before each that lacks it. Use it in "
                 "prompts to call up what was learnt.",
         .fixedInRun = true,
         .basic = true},
        {.key = "data.caption_lines",
         .label = "Lines of a caption",
         .type = SettingType::Choice,
         .defaultValue = "warn",
         .help = "alternatives takes each line for a caption, and draws one whenever the clip trains. The "
                 "others read the lines as one caption, and warn says so.",
         .choices = {"warn", "together", "alternatives"}},
        {.key = "data.shuffle_caption",
         .label = "Shuffle captions",
         .type = SettingType::Flag,
         .defaultValue = "false",
         .help = "Put the parts of a caption between its commas in one of 16 random orders. A trigger word "
                 "that leads stays in front."},
        {.key = "data.keep_tokens",
         .label = "Parts kept in front",
         .type = SettingType::Integer,
         .defaultValue = "0",
         .help = "How many of a caption's first parts shuffling leaves in their place.",
         .max = 1000},
        textSetting(),
    };
}

Setting textSetting() {
    return {
        .key = "train.text",
        .label = "Text",
        .type = SettingType::Choice,
        .defaultValue = "checked",
        .help =
            "checked sees to it that a trigger word reaches the model and replaces [trigger], refuses "
            "embeddings whose padding is "
            "not zeros, and leaves out blank lines of prompt lists. as_given takes all these as they are.",
        .choices = {"checked", "as_given"}};
}

}  // namespace reelsmith
