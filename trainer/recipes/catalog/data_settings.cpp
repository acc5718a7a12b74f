#include "trainer/recipes/catalog/common_settings.h"

namespace reelsmith {

Settings clipSettings() {
    return {
        {.key = "data.path",
         .label = "Clips folder",
         .type = Type::InputPath,
         .help = "Video files, in subfolders too. The caption of name.mp4 is read from name.txt.",
         .fixedInRun = true},
        {.key = "data.width",
         .label = "Width",
         .type = Type::Integer,
         .fallback = "256",
         .help = "In pixels. Clips are scaled to cover width and height, then cropped in the centre.",
         .min = 8,
         .max = 8192},
        {.key = "data.height",
         .label = "Height",
         .type = Type::Integer,
         .fallback = "256",
         .help = "In pixels. Previews have the same size and length as the training clips.",
         .min = 8,
         .max = 8192},
        {.key = "data.frames",
         .label = "Frames",
         .type = Type::Integer,
         .fallback = "16",
         .help =
             "Frames in a training clip, taken from a random place in the file. Shorter files are left out.",
         .min = 1,
         .max = 4096},
        {.key = "data.stride",
         .label = "Stride",
         .type = Type::Integer,
         .fallback = "1",
         .help = "Take every nth frame. A file too short for that uses the largest stride that fits.",
         .min = 1,
         .max = 4096},
        {.key = "data.workers",
         .label = "Loader threads",
         .type = Type::Integer,
         .fallback = "4",
         .help = "Threads that decode clips ahead of training. The result does not depend on it.",
         .min = 1,
         .max = 256},
    };
}

}  // namespace reelsmith
