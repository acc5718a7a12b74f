#include "trainer/dataset/folders/companions.h"

#include <algorithm>
#include <array>

#include "trainer/base/errors.h"
#include "trainer/base/io/files.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/loose_names.h"

namespace reelsmith {
namespace {

struct CompanionWord {
    std::string_view word;
    std::string_view role;
    bool isCommon = false;  ///< clips often have it in their names, so it counts only at the very end
};

// -masklabel and -condlabel are OneTrainer's, and _reference is that of LTX-Video's trainer.
constexpr auto companionWords = std::to_array<CompanionWord>({
    {"masklabel", "mask"},
    {"condlabel", "control"},
    {"mask", "mask"},
    {"matte", "mask", true},
    {"alpha", "mask", true},
    {"seg", "mask", true},
    {"depth", "depth map"},
    {"depthmap", "depth map"},
    {"control", "control"},
    {"conditioning", "control"},
    {"cond", "control"},
    {"canny", "control"},
    {"lineart", "control"},
    {"openpose", "control"},
    {"dwpose", "control"},
    {"pose", "control", true},
    {"reference", "control", true},
});
constexpr std::string_view wordSeparators = "_-. ";

const CompanionWord* companionWord(std::string_view word) {
    const auto* found = std::ranges::find(companionWords, word, &CompanionWord::word);
    return found == companionWords.end() ? nullptr : found;
}

/// A name such as dog_mask, dog.depth, dog_control_1 or mask_dog, taken apart.
struct Affixed {
    const CompanionWord* word;
    std::string base;
};

std::optional<Affixed> splitAffix(std::string_view stem) {
    std::string_view rest = stem.substr(0, stem.find_last_not_of("0123456789") + 1);
    const bool isNumbered = rest.size() < stem.size();
    if (isNumbered && !rest.empty() && wordSeparators.find(rest.back()) != std::string_view::npos)
        rest.remove_suffix(1);
    if (const size_t last = rest.find_last_of(wordSeparators); last != std::string_view::npos) {
        const CompanionWord* word = companionWord(rest.substr(last + 1));
        if (word != nullptr && !(isNumbered && word->isCommon))
            return Affixed{word, foldedStem(rest.substr(0, last))};
    }
    const size_t first = stem.find_first_of(wordSeparators);
    const CompanionWord* word =
        first == std::string_view::npos ? nullptr : companionWord(stem.substr(0, first));
    if (word == nullptr || word->isCommon) return std::nullopt;
    return Affixed{word, std::string(stem.substr(first + 1))};
}

/// For a folder such as masks, depth_maps or control_videos.
std::optional<Companion> companionsIn(std::string_view folderName) {
    std::string name = foldedName(folderName);
    if (name == "_controls") return Companion{"control", false};  // ai-toolkit's
    std::erase_if(name, [](char letter) { return wordSeparators.find(letter) != std::string_view::npos; });
    if (name.ends_with('s')) name.pop_back();
    for (const std::string_view ending : {"image", "video", "frame", "data"}) {
        if (name.ends_with(ending)) name.resize(name.size() - ending.size());
    }
    const CompanionWord* word = companionWord(name);
    return word == nullptr ? std::nullopt : std::optional(Companion{word->role});
}

void addStems(const FolderNames& names, std::unordered_set<std::string>& stems) {
    for (const std::string& name : names.files) {
        if (isMediaFileName(name)) stems.insert(foldedStem(name));
    }
    for (const std::string& name : names.folders) stems.insert(foldedStem(name));
}

}  // namespace

std::string Companion::reason() const {
    return fmt::format("it is taken for the {} of another clip, by its name{}", role,
                       isAmbiguous ? "; to train on it, give it a caption file" : "");
}

CompanionFinder::CompanionFinder(std::string folder, const FolderNames& names, bool isChosen)
    : folder_(std::move(folder)), names_(&names) {
    if (!isChosen) ofFolder_ = companionsIn(fs::path(folder_).filename().string());
}

std::optional<Companion> CompanionFinder::find(std::string_view name) {
    if (ofFolder_ && !ofFolder_->isAmbiguous) return ofFolder_;
    const std::string stem = foldedStem(name);
    const auto affixed = splitAffix(stem);
    if (affixed && affixed->word->word.ends_with("label")) return Companion{affixed->word->role, false};
    if (affixed && ownStems().contains(affixed->base)) return Companion{affixed->word->role};
    if (!ofFolder_) return std::nullopt;
    const Stems& clips = neighbouringStems();
    return clips.contains(stem) || (affixed && clips.contains(affixed->base)) ? ofFolder_ : std::nullopt;
}

const CompanionFinder::Stems& CompanionFinder::ownStems() {
    if (!own_) addStems(*names_, own_.emplace());
    return *own_;
}

// Those of the parent folder, and of its other subfolders.
const CompanionFinder::Stems& CompanionFinder::neighbouringStems() {
    if (neighbouring_) return *neighbouring_;
    Stems& stems = neighbouring_.emplace();
    const fs::path parent = fs::path(folder_).parent_path();
    const FolderNames above(parent);
    addStems(above, stems);
    for (const std::string& sibling : above.folders) {
        try {
            if (!companionsIn(sibling)) addStems(FolderNames(parent / sibling), stems);
        } catch (const BadInput&) {
            continue;  // the scan reports it
        }
    }
    return stems;
}

bool isCompanionFolderName(const std::string& name) {
    return companionsIn(name).has_value();
}

std::vector<std::string> frameNames(const FolderNames& names) {
    std::vector<std::string> pictures = names.pictures();
    CompanionFinder companions({}, names);
    std::erase_if(pictures, [&](const std::string& name) { return companions.find(name).has_value(); });
    return pictures;
}

}  // namespace reelsmith
