#include "trainer/models/spec/experts.h"

#include <regex>

#include "trainer/base/json.h"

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

bool matches(const std::string& name, const char* pattern) {
    return std::regex_search(name, std::regex(pattern, std::regex::icase));
}

bool namesModelWithExperts(const std::string& name) {
    return matches(name, R"((^|[^a-z0-9])a14b|wan[-_ ]?2[._]?2(?!\d)|wan.*(high|low)[-_ ]?noise)") &&
           !matches(name, "ti2v|(^|[^a-z0-9.])5b");
}

Expert expertInName(const std::string& name) {
    const bool isHigh = matches(name, "(^|[^a-z])high([^a-z]|noise|$)");
    const bool isLow = matches(name, "(^|[^a-z])low([^a-z]|noise|$)");
    if (isHigh == isLow) return Expert::Unknown;
    return isHigh ? Expert::HighNoise : Expert::LowNoise;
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
    const std::string fileName = fs::is_directory(place) ? "" : place.filename();
    return isInSuchRepository || namesModelWithExperts(fileName) ? expertInName(fileName) : Expert::None;
}

fs::path findExpert(const fs::path& root, const ExpertNames& expert) {
    std::error_code unreadable;
    for (const std::string_view name : {expert.denoiser, expert.originalFolder}) {
        if (fs::is_directory(root / name, unreadable)) return root / name;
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
