#include "trainer/dataset/prompts/prompt_dataset.h"

#include <algorithm>
#include <array>

#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/clip_dataset.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/folders/folder_names.h"
#include "trainer/dataset/lists/text_lines.h"
#include "trainer/dataset/prompts/latent_shards.h"
#include "trainer/dataset/undecodable.h"

namespace reelsmith {
namespace {

using Prompts = std::vector<std::string>;

constexpr std::string_view firstKey = "data.path";
constexpr std::string_view laterKey = "data.later_prompts";
constexpr std::string_view aList = "a text file with one prompt on each line";
constexpr std::string_view aListOrShards =
    "a text file with one prompt on each line, or a folder of LMDB shards";

/// Removes what Python's rstrip() does.
void trimEnd(std::string& line) {
    constexpr std::u32string_view spaces =
        U" \t\v\f\x1c\x1d\x1e\x1f\x85\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008"
        U"\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
    while (!line.empty()) {
        size_t start = line.size() - 1;
        while (start > 0 && (static_cast<unsigned char>(line[start]) & 0xC0U) == 0x80) --start;
        if (spaces.find(toCodePoints(std::string_view(line).substr(start)).front()) == spaces.npos) return;
        line.resize(start);
    }
}

/// What `path` is, if its name or kind shows that it is no list of prompts.
std::string otherKind(const std::string& path) {
    if (path.starts_with("demo://")) return "a set of clips";
    if (hasScheme(path)) return "not on a local disk";
    if (fs::is_directory(path)) {
        const FolderNames names(path);
        if (std::ranges::any_of(names.files, isMediaFileName)) return "a folder of clips";
        const auto lists = names.inOrder([](std::string_view name) { return extensionOf(name) == ".txt"; });
        return lists.empty() ? "a folder" : fmt::format("a folder (with {} in it)", joinTruncated(lists));
    }
    if (isMediaFileName(path)) return "a clip";
    const std::string extension = lowerExtensionOf(path);
    constexpr std::array tables{".csv",     ".tsv",  ".json", ".jsonl", ".ndjson",
                                ".parquet", ".xlsx", ".yaml", ".yml"};
    return std::ranges::count(tables, extension) > 0 ? fmt::format("a {} file", extension) : "";
}

Prompts readList(const std::string& path, const std::string& encoding, std::string_view wanted) {
    const auto refuse = [&](std::string_view kind) {
        return BadInput("{} is {}. This setting takes {}", path, kind, wanted);
    };
    if (const std::string kind = otherKind(path); !kind.empty()) throw refuse(kind);
    Prompts prompts;
    try {
        LineReader lines(path, encoding);
        for (std::string line; lines.next(line);) {
            trimEnd(line);
            prompts.push_back(line);
        }
    } catch (const UndecodableText&) {
        throw UndecodableFiles({path}, encoding);
    } catch (const BadInput& error) {
        throw BadInput("{}: {}", path, error.what());
    }
    if (std::ranges::all_of(prompts, &std::string::empty)) throw BadInput("{} has no prompts", path);
    if (std::ranges::all_of(prompts, [](const auto& line) { return line.empty() || isMediaFileName(line); }))
        throw refuse("a list of clips");
    return prompts;
}

void warnAboutBlanks(const Prompts& prompts, const std::function<std::string(int64_t)>& name, bool areLeftOut,
                     Log& log) {
    const int64_t blanks = std::ranges::count_if(prompts, &std::string::empty);
    if (blanks == 0) return;
    const std::string first = name(std::ranges::find_if(prompts, &std::string::empty) - prompts.begin());
    log.warn(blanks == 1 ? fmt::format("{} is blank, and is {}", first,
                                       areLeftOut ? "left out" : "trained on as an empty prompt")
                         : fmt::format("{} and {} more are blank, and are {}", first, formatCount(blanks - 1),
                                       areLeftOut ? "left out" : "trained on as empty prompts"));
}

std::string lineName(const std::string& list, int64_t index) {
    return fmt::format("{} line {}", list, index + 1);
}

}  // namespace

PromptDataset::PromptDataset(const Config& config, Log& log, bool skipsBlanks) {
    const std::string& path = config.text(firstKey);
    listName_ = fs::path(path).filename().string();
    blameData(config, firstKey, [&] {
        if (!hasScheme(path) && LatentShards::areAt(path)) {
            shards_ = std::make_shared<LatentShards>(path, prompts_);
        } else {
            prompts_ = readList(path, dataEncoding(config), aListOrShards);
        }
    });
    if (!config.text(laterKey).empty()) readLaterPrompts(config);

    const bool skips = skipsBlanks && !shards_;  // an entry still has its frame
    const std::string laterName = fs::path(config.text(laterKey)).filename().string();
    warnAboutBlanks(prompts_, [this](int64_t index) { return name(index); }, skips, log);
    warnAboutBlanks(laterPrompts_, [&](int64_t index) { return lineName(laterName, index); }, skips, log);
    for (int64_t i = 0; i < size(); ++i) {
        const bool isBlank = prompt(i).empty() || (hasLaterPrompts() && laterPrompt(i).empty());
        if (!skips || !isBlank) used_.push_back(i);
    }
    if (used_.empty()) config.reject(laterKey, "is blank on every line on which data.path is not");
}

void PromptDataset::readLaterPrompts(const Config& config) {
    const std::string& path = config.text(firstKey);
    const std::string& later = config.text(laterKey);
    laterPrompts_ = blameData(config, laterKey, [&] { return readList(later, dataEncoding(config), aList); });
    if (laterPrompts_.size() != prompts_.size()) {
        const Prompts& longer = laterPrompts_.size() > prompts_.size() ? laterPrompts_ : prompts_;
        config.reject(laterKey,
                      fmt::format("{} has {}, but {} has {}. They are paired by line{}", later,
                                  pluralize(std::ssize(laterPrompts_), "line"), path,
                                  pluralize(size(), shards_ ? "prompt" : "line"),
                                  longer.back().empty() ? ", and blank lines at the end count" : ""));
    }
}

std::string PromptDataset::name(int64_t index) const {
    return shards_ ? shards_->name(index) : lineName(listName_, index);
}

std::optional<PromptDataset::LatentShape> PromptDataset::firstFrameShape() const {
    if (!shards_) return std::nullopt;
    const auto [channels, height, width] = shards_->frameShape();
    return LatentShape{channels, height, width};
}

std::vector<uint16_t> PromptDataset::firstFrame(int64_t index) const {
    if (!shards_) throw std::logic_error("a list of prompts has no frames");
    try {
        return shards_->firstFrame(index);
    } catch (const BadInput& error) {
        throw BrokenClip(fmt::format("{}: {}", name(index), error.what()));
    }
}

}  // namespace reelsmith
