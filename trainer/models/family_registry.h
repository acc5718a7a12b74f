#pragma once

#include "trainer/models/family.h"

namespace reelsmith {

/// Finds the family of a model's files. What no family recognises is an error. Members throw BadInput.
class FamilyRegistry {
public:
    explicit FamilyRegistry(std::vector<const ModelFamily*> families) : families_(std::move(families)) {}

    /// The families of families.def.
    static const FamilyRegistry& builtIn();

    /// The model whose transformer is the folder or file at `place`. Null unless a config.json gives all its
    /// sizes. Needs no weights.
    std::unique_ptr<VideoModel> readConfig(const fs::path& place) const;
    /// Likewise, or else from the shapes of the weights.
    std::unique_ptr<VideoModel> readModel(const fs::path& place) const;

    /// The weights in a folder or a file, under diffusers' keys. Of a distillation's checkpoint it takes the
    /// `role` (generator or critic), or else the generator; "teacher" refuses one.
    TensorFile openTransformer(const fs::path& place, const std::string& role = "generator") const;
    /// Checks and binds the files, and reads no weights.
    std::unique_ptr<TextEncoder> openTextEncoder(const ModelFamily& family, TextEncoderOptions options) const;

    // These refuse the config.json at `place`, if there is one, unless some family could use it.
    void validateVaeConfig(const fs::path& place) const;
    void validateTextEncoderConfig(const fs::path& place) const;

    /// The family of a transformer, or of its adapters, by their keys. Null unless exactly one fits.
    const ModelFamily* familyOfKeys(const std::vector<std::string>& keys) const;

private:
    struct Recognized {
        const ModelFamily* family;
        TensorFile file;
    };
    Recognized recognize(const fs::path& place, const std::string& role) const;
    /// "neither A nor B", with what `describe` says of each family.
    std::string noneOf(const std::function<std::string(const ModelFamily&)>& describe) const;
    std::string noTransformer() const;

    std::vector<const ModelFamily*> families_;
};

}  // namespace reelsmith
