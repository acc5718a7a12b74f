#include "trainer/dataset/scan_options.h"

#include "trainer/config/config.h"
#include "trainer/dataset/undecodable.h"

namespace reelsmith {

ScanOptions ScanOptions::from(const Config& config) {
    ScanOptions options{.root = config.text("data.root"),
                        .pathColumn = config.text("data.path_column"),
                        .captionColumn = config.text("data.caption_column"),
                        .pictures = config.text("data.pictures"),
                        .encoding = dataEncoding(config),
                        .captionLines = config.valueOr<std::string>("data.caption_lines", "together"),
                        .folderRepeats = config.text("data.folder_repeats"),
                        .sourceColumns = config.text("data.source_columns"),
                        .masks = config.valueOr<std::string>("data.masks"),
                        .regularisation = config.valueOr<std::string>("data.regularisation"),
                        .regularisationWeight = config.valueOr<double>("data.regularisation_weight", 1),
                        // NVDEC cannot tell a damaged frame from a whole one, and the cache of clips
                        // decodes frames beyond those of a sample.
                        .isDeep = config.text("data.scan") == "deep" ||
                                  config.valueOr<std::string>("data.decoder") == "nvdec" ||
                                  config.valueOr<bool>("cache.clips"),
                        .seeksInEachEpoch = config.valueOr<bool>("data.random_start", true) &&
                                            config.valueOr<std::string>("cache.mode", "off") == "off" &&
                                            !config.valueOr<bool>("cache.clips"),
                        .usesCaptions = config.info().data == DataKind::CaptionedClips,
                        .followsSources = config.has("data.masks"),
                        .findsControls = config.info().data == DataKind::ClipsWithControls};
    if (options.regularisation.empty() && options.regularisationWeight != 1)
        config.reject("data.regularisation_weight",
                      "needs data.regularisation; a list's sources have a weight column instead");
    if (!options.findsControls) return options;
    options.repeats = static_cast<int>(config.integer("data.repeats"));
    options.handsRoot = config.text("data.hands_root");
    options.bodyRoot = config.text("data.body_root");
    options.images = config.text("data.images");
    options.imageRepeats = static_cast<int>(config.integer("data.image_repeats"));
    return options;
}

}  // namespace reelsmith
