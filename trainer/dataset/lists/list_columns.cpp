#include "trainer/dataset/lists/list_columns.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"

namespace reelsmith {
namespace {

/// The default column names for each role, in order of preference.
constexpr std::array defaultColumnNames{
    "path videopath filepath mediapath imagepath filename file video clip image videoid videoname "
    "videofile imagefile",
    "caption text prompt qwenresponse description captions prompts name",
    "startframe sframe framestart",
    "endframe eframe frameend",
    "repeats repeat numrepeats repeattimes",
    "pagedir",
    "root",
    "pathcolumn",
    "captioncolumn",
    "pictures",
    "resolutions",
    "lengths",
    "masks",
    "weight",
    "regularisation regularization",
    "resolution length mask maskpath weights lossweight reg isreg",
};

}  // namespace

std::string normalizedColumnName(std::string_view name) {
    std::string plain = replaceAll(asciiLower(std::string(name)), "\u00A0", "");
    std::erase_if(
        plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '-' || letter == '#'; });
    return plain;
}

std::optional<int> parseInteger(std::string_view text) {
    double number = 0;
    const char* last = std::to_address(text.end());
    const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, number);
    if (error != std::errc() || end != last || text.ends_with(".000") || number != std::floor(number) ||
        std::abs(number) > std::numeric_limits<int>::max()) {
        return std::nullopt;
    }
    return static_cast<int>(number);
}

void setFrameRange(ListEntry& entry, std::string_view start, std::string_view end) {
    const auto first = start.empty() ? 0 : parseInteger(start);
    const auto last = end.empty() ? -1 : parseInteger(end);
    if (!first || *first < 0) {
        entry.error = fmt::format("its start frame is \"{}\", not a whole number from 0 on", start);
    } else if (!last || (*last != -1 && *last <= *first)) {
        entry.error = fmt::format("its end frame is \"{}\", not a whole number above the start, or -1", end);
    } else {
        entry.firstFrame = *first;
        if (*last != -1) entry.endFrame = last;
    }
}

ListColumns::ListColumns(Cells names, const ScanOptions& options) : names_(std::move(names)) {
    for (const std::string& name : names_) normalizedNames_.push_back(normalizedColumnName(name));
    columns_.fill(-1);
    secondChoices_.fill(-1);
    const std::array chosen{normalizedColumnName(options.pathColumn),
                            normalizedColumnName(options.captionColumn)};
    const size_t roles = options.sourceColumns == "ignore" ? Resolutions : RoleCount;
    for (size_t role = 0; role < roles; ++role) {
        const bool isChosen = role < chosen.size() && !chosen.at(role).empty();
        for (const std::string& name :
             isChosen ? Cells{chosen.at(role)} : split(defaultColumnNames.at(role), ' ')) {
            const auto found = std::ranges::find(normalizedNames_, name);
            if (found == normalizedNames_.end() || (!isChosen && std::ranges::count(chosen, name) > 0))
                continue;
            int& slot = columns_.at(role) < 0 ? columns_.at(role) : secondChoices_.at(role);
            if (slot < 0) slot = static_cast<int>(found - normalizedNames_.begin());
        }
    }
}

int ListColumns::recognised() const {
    return static_cast<int>(
        std::ranges::count_if(std::span(columns_).first(Misnamed), [](int column) { return column >= 0; }));
}

void ListColumns::expectDistinct() const {
    if (const int second = secondChoices_[Regularisation]; second >= 0)
        throw BadInput("it has both {} and {}; keep one", names_[columns_[Regularisation]], names_[second]);
    for (const int column : std::span(columns_).first(Misnamed)) {
        if (column >= 0 && std::ranges::count(normalizedNames_, normalizedNames_[column]) > 1)
            throw BadInput("two columns are called {}; rename one", names_[column]);
    }
}

std::vector<std::string> ListColumns::warnings() const {
    std::vector<std::string> warnings;
    for (const auto& [role, noun] : {std::pair{Path, "path"}, std::pair{Caption, "caption"}}) {
        if (secondChoices_.at(role) < 0) continue;
        warnings.push_back(fmt::format("{0}s are read from the column {1}, not {2}; data.{0}_column chooses",
                                       noun, names_[columns_.at(role)], names_[secondChoices_.at(role)]));
    }
    if (!hasCaption() && std::ssize(names_) > recognised()) {
        warnings.push_back(
            fmt::format("none of its columns ({}) is known to hold captions; data.caption_column names one",
                        fmt::join(names_, ", ")));
    }
    for (size_t column = 0; column < names_.size(); ++column) {
        const std::string& name = normalizedNames_[column];
        const bool readsName = hasCaption() && normalizedNames_[columns_[Caption]] == "name";
        const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
        if (readsName && (has("caption") || has("text") || has("prompt")) &&
            std::ranges::count(columns_, static_cast<int>(column)) == 0) {
            warnings.push_back(
                fmt::format("captions are read from the column {}, not {}; data.caption_column chooses",
                            names_[columns_[Caption]], names_[column]));
        }
        if (columns_[Start] < 0 && (name == "start" || name == "starttime" || name == "timestart")) {
            warnings.push_back(
                fmt::format("the column {} is not used; only start_frame and end_frame select part of a clip",
                            names_[column]));
        }
    }
    return warnings;
}

ListEntry ListColumns::read(Cells cells, ContinuationMask continuations) const {
    const size_t count = cells.size();
    const auto take = [&](Role role) {
        const int column = columns_.at(role);
        return column >= 0 && column < std::ssize(cells) ? std::move(cells[column]) : std::string();
    };
    ListEntry entry{.path = take(Path), .page = take(Page), .root = take(Root)};
    entry.isVideoId =
        hasPath() && normalizedNames_[columns_[Path]] == "videoid" && !isMediaFileName(entry.path);
    if (std::string caption = take(Caption); !caption.empty()) entry.caption = std::move(caption);
    setFrameRange(entry, take(Start), take(End));
    if (const std::string repeats = take(Repeats); !repeats.empty()) {
        entry.repeats = parseInteger(repeats).value_or(0);
        if (entry.repeats < 1 || entry.repeats > maxRepeats) {
            entry.error = fmt::format("its repeat count is \"{}\", not a whole number from 1 to {}", repeats,
                                      formatCount(maxRepeats));
        }
    }
    ScanOptions own{.pathColumn = take(PathColumn),
                    .captionColumn = take(CaptionColumn),
                    .pictures = asciiLower(take(Pictures))};
    if (!own.pathColumn.empty() || !own.captionColumn.empty() || !own.pictures.empty())
        entry.options = std::make_shared<ScanOptions>(std::move(own));
    SourceCells source{take(Resolutions), take(Lengths), take(Masks), take(Weight), take(Regularisation)};
    if (!take(Misnamed).empty() && !isMediaFileName(entry.path))
        source.misnamedColumn = names_[columns_[Misnamed]];
    if (!source.given().empty() || !source.misnamedColumn.empty())
        entry.cells = std::make_shared<SourceCells>(std::move(source));
    // In "a.mp4,a cat, asleep," the space gives away a comma that belongs to the caption.
    const int next = columns_[Caption] + 1;
    if (next > 1 && next < 64 && std::cmp_less(next, count) && continuations[next])
        entry.error =
            "its caption may go on after the separator; put quotes around text that has the separator in it";
    if (entry.path.empty()) entry.error = "the row has no path";
    if (count > names_.size()) {
        entry.error = fmt::format(
            "the row has {} cells and the header {}; put quotes around text that has the separator in it",
            count, names_.size());
    }
    return entry;
}

}  // namespace reelsmith
