#include "trainer/models/spec/family_spec.h"

#include <algorithm>
#include <array>

#include "trainer/models/spec/experts.h"

namespace reelsmith {

bool FamilySpec::hasClass(std::string_view className) const {
    return std::ranges::find(classNames, className) != classNames.end();
}

fs::path FamilySpec::findOriginal(const fs::path& folder, const std::string& component) const {
    for (const auto& [own, path] : originalPaths) {
        if (own == component && fs::is_directory(folder) && fs::exists(folder / path)) return folder / path;
    }
    return {};
}

std::span<const FamilySpec* const> familySpecs() {
    static const std::array specs{
#define FAMILY(name) &name::spec(),
#include "trainer/models/spec/families.def"
#undef FAMILY
    };
    return specs;
}

fs::path transformerIn(const fs::path& place) {
    const fs::path inner = findExpert(place, highNoiseExpert);
    return inner.empty() ? place : inner;
}

const FamilySpec* findFamilySpec(const fs::path& place) try {
    const auto className = JsonFile(transformerIn(place) / "config.json").get<std::string>("_class_name", "");
    for (const FamilySpec* spec : familySpecs()) {
        if (spec->hasClass(className)) return spec;
    }
    return nullptr;
} catch (const BadInput&) {
    return nullptr;
}

}  // namespace reelsmith
