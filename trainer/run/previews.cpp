#include "trainer/run/previews.h"

#include "trainer/base/json.h"
#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

std::string previewFileName(size_t index, const std::string& caption) {
    const std::string words = sanitizeFileName(asciiLower(caption), 60, '-');
    return fmt::format("{:02}{}{}.mp4", index, words.empty() ? "" : "-", words);
}

void writePreviewIndex(const fs::path& folder, const std::vector<PreviewEntry>& entries) {
    Json index{{"format", runFormat}, {"videos", Json::array()}};
    for (const auto& [video, caption] : entries) {
        index["videos"].push_back({{"file", video.filename().string()}, {"caption", caption}});
    }
    writeAtomically(folder / "index.json", dumpJson(index, 2) + "\n", Durability::Cached);
}

std::vector<PreviewEntry> readPreviewIndex(const fs::path& folder) {
    const JsonFile index(folder / "index.json");
    index.expectFormat(runFormat);
    std::vector<PreviewEntry> entries;
    for (auto& video : index.get<std::vector<std::map<std::string, std::string>>>("videos")) {
        entries.push_back({folder / fs::path(video["file"]).filename(), video["caption"]});
    }
    return entries;
}

}  // namespace reelsmith
