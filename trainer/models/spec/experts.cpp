#include "trainer/models/spec/experts.h"

#include <array>
#include <regex>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/formats/pretrained/weight_names.h"

namespace reelsmith {
namespace {

fs::path folderOfPlace(const fs::path& place) {
    return fs::is_directory(place) && place.has_filename() ? place : place.parent_path();
}

std::optional<JsonFile> pipelineIndex(const fs::path& place) {
    const auto pipeline = pipelineAround(place);
    if (!pipeline || !fs::exists(*pipeline / "model_index.json")) return std::nullopt;
    return JsonFile(*pipeline / "model_index.json");
}

bool namesModelWithExperts(const std::string& name) {
    static const std::regex experts(
        R"((^|[^a-z0-9])a14b|(^|[^a-z])wan[-_ ]?2[._]?2(?!\d)|(high|low)[-_. ]?noise)", std::regex::icase);
    static const std::regex inCamelCase(R"([a-z]Wan2[._]?2(?!\d))");
    static const std::regex ti2v("ti2v|(^|[^a-z0-9.])5b", std::regex::icase);
    return (std::regex_search(name, experts) || std::regex_search(name, inCamelCase)) &&
           !std::regex_search(name, ti2v);
}

/// The stem of the file that is loaded from `place`. If that says nothing, as the usual ones do, the name of
/// its folder, provided that it tells of an expert.
std::string tellingNameOf(const fs::path& place) {
    std::string file = place.filename();
    if (fs::is_directory(place)) {
        std::set<std::string> names;
        std::error_code unreadable;
        for (const fs::path& entry : fs::directory_iterator(place, unreadable))
            names.insert(entry.filename());
        file = chooseWeightsFile(names).value_or("");
    }
    if (!file.empty() && !isStandardWeightsName(file)) return fs::path(file).stem();
    const std::string folder = folderOfPlace(place).filename();
    return expertInName(folder) == Expert::Unknown ? "" : folder;
}

bool hasSecondTransformer(const fs::path& place) {
    const auto pipeline = pipelineAround(place);
    if (pipeline && !findExpert(*pipeline, lowNoiseExpert).empty()) return true;
    const auto index = pipelineIndex(place);
    const std::string second(lowNoiseExpert.denoiser);
    return index &&
           (index->has("boundary_ratio") ||
            (index->has(second) && index->root().at(second) != nlohmann::json::array({nullptr, nullptr})));
}

}  // namespace

Expert expertInName(const std::string& stem) {
    static const std::array spellings{
        std::regex("(high|low)[-_. ]?noise", std::regex::icase),
        std::regex("(?:^|[^A-Za-z])(HIGH|LOW)(?![A-Za-z])"),
        std::regex(R"((?:^|[^a-z])(high|low)($|[-_. ]?(14b|fp\d|bf16)))", std::regex::icase),
        std::regex(R"([a-z0-9](High|Low)($|\d|[-_. ]))")};
    for (const std::regex& spelling : spellings) {
        std::set<std::string> named;
        for (std::sregex_iterator match(stem.begin(), stem.end(), spelling), end; match != end; ++match)
            named.insert(asciiLower(match->str(1)));
        if (named.size() == 1) return named.contains("high") ? Expert::HighNoise : Expert::LowNoise;
        if (!named.empty()) break;
    }
    return Expert::Unknown;
}

Expert expertAt(const fs::path& place) {
    const fs::path folder = folderOfPlace(place);
    const std::string folderName = folder.filename();
    if (folderName == highNoiseExpert.originalFolder) return Expert::HighNoise;
    if (folderName == lowNoiseExpert.originalFolder || folderName == lowNoiseExpert.denoiser)
        return Expert::LowNoise;
    if (hasSecondTransformer(place)) return Expert::HighNoise;

    // The Hugging Face cache may hold only a part of a model, but always has its repository's name.
    const bool isInSuchRepository = std::ranges::any_of(folder, [](const fs::path& part) {
        return part.string().starts_with("models--") && namesModelWithExperts(part);
    });
    const std::string name = tellingNameOf(place);
    return isInSuchRepository || namesModelWithExperts(name) ? expertInName(name) : Expert::None;
}

Expert whichExpertAt(const fs::path& place) {
    const Expert named = expertAt(place);
    return named == Expert::None ? expertInName(tellingNameOf(place)) : named;
}

fs::path findExpert(const fs::path& root, const ExpertNames& expert) {
    std::error_code unreadable;
    for (const std::string_view name : {expert.denoiser, expert.originalFolder, expert.exportedFile}) {
        if (fs::exists(root / name, unreadable)) return root / name;
    }
    return {};
}

std::optional<fs::path> pipelineAround(const fs::path& place) {
    const fs::path folder = folderOfPlace(place);
    if (folder.filename() == highNoiseExpert.denoiser || folder.filename() == lowNoiseExpert.denoiser)
        return folder.parent_path();
    return fs::is_directory(place) ? std::optional(folder) : std::nullopt;
}

std::optional<double> pipelineBoundary(const fs::path& place) {
    const auto index = pipelineIndex(place);
    if (!index || !index->has("boundary_ratio")) return std::nullopt;
    const auto boundary = index->get<double>("boundary_ratio");
    if (boundary <= 0 || boundary >= 1) index->reject("boundary_ratio", "must be between 0 and 1");
    return boundary;
}

}  // namespace reelsmith
