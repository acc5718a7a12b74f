#include "trainer/hub/selection.h"

#include <algorithm>

#include "trainer/base/json.h"
#include "trainer/formats/gguf.h"
#include "trainer/formats/pretrained/shard_index.h"
#include "trainer/formats/pretrained/weight_names.h"
#include "trainer/models/spec/experts.h"
#include "trainer/models/spec/family_spec.h"

namespace reelsmith {
namespace {

/// Folders are prefixes of names: empty, or ending in a slash.
std::string folderOf(const std::string& name) {
    return name.substr(0, name.rfind('/') + 1);
}

class Selector {
public:
    Selector(const std::set<std::string>& files, const DownloadFilter& filter,
             const std::function<fs::path(const std::string&)>& fetch)
        : files_(files), filter_(filter), fetch_(fetch) {}

    Selection select(const std::string& path) && {
        const std::string folder = path.empty() ? "" : path + "/";
        if (filter_.tokenizerOnly) {
            result_.complete = addTokenizer(folder);
        } else if (files_.contains(path)) {
            addFile(path);
        } else if (addConfig(folder + "model_index.json")) {
            addPipeline(folder);
        } else if (!addModelScope(folder) && !addOriginalRelease(folder) && !addLora(folder)) {
            const bool hasConfig = files_.contains(folder + "config.json");
            addModel(folder, !hasConfig || !filter_.components || !filter_.components->empty());
            if (filter_.components && filter_.has("tokenizer")) addTokenizer(folder);
            if (hasConfig)
                addConfig(folderOf(path) + "model_index.json");  // names the pipeline that it belongs to
        }
        return std::move(result_);
    }

private:
    bool add(const std::string& name) {
        if (!files_.contains(name)) return false;
        if (chosen_.insert(name).second) result_.files.push_back(name);
        return true;
    }

    void require(const std::string& name) {
        if (!add(name)) result_.complete = false;
    }

    bool addConfig(const std::string& name) {
        if (!add(name)) return false;
        result_.configs.insert(name);
        return true;
    }

    void requireConfig(const std::string& name) {
        if (!addConfig(name)) result_.complete = false;
    }

    void addFile(const std::string& name) {
        if (name.ends_with("config.json")) return requireConfig(name);
        if (hasGgufName(name)) throw BadInput("{} is {}", name, ggufRefusal);
        addWeights(name);
        const std::string folder = folderOf(name);
        if (!isStandardWeightsName(fs::path(name).filename()) || !addConfig(folder + "config.json")) return;
        addConfig(folderOf(folder.substr(0, folder.size() - 1)) + "model_index.json");
    }

    void addPipeline(const std::string& folder) {
        const JsonFile index(fetch_(folder + "model_index.json"));
        for (const auto& [part, entry] : index.root().items()) {
            const bool isComponent =
                entry.is_array() && entry.size() == 2 && entry[0].is_string();  // library, class
            if (!isComponent || part == "safety_checker" || part == "feature_extractor" ||
                part == "image_processor")
                continue;
            const std::string inner = folder + part + "/";
            if (part.ends_with("scheduler")) {
                requireConfig(inner + "scheduler_config.json");
            } else if (part.starts_with("tokenizer")) {
                if (filter_.has(part) && !addTokenizer(inner)) result_.complete = false;
            } else if (filter_.has(part) || part == "unet" || part.starts_with("transformer")) {
                addModel(inner, filter_.has(part));  // a denoiser's config is needed even with other weights
            }
        }
    }

    bool addModelScope(const std::string& folder) {
        const std::string name = folder + "configuration.json";
        if (!files_.contains(name)) return false;
        const JsonFile configuration(fetch_(name));
        const nlohmann::json::json_pointer where("/model/model_args");
        if (!configuration.root().contains(where / "ckpt_unet")) return false;
        addConfig(name);
        for (const auto& [key, file] : configuration.root().at(where).items()) {
            if (key.starts_with("ckpt_") && file.is_string()) addWeights(folder + file.get<std::string>());
        }
        if (!addTokenizer(folder + "tokenizer/")) add(folder + "bpe_simple_vocab_16e6.txt.gz");
        return true;
    }

    bool addLora(const std::string& folder) {
        return !files_.contains(folder + "config.json") && add(folder + "pytorch_lora_weights.safetensors");
    }

    bool addOriginalRelease(const std::string& folder) {
        return std::ranges::any_of(familySpecs(), [&](const FamilySpec* family) {
            return family->originalPaths.contains("tokenizer") &&
                   addOriginalRelease(folder, family->originalPaths);
        });
    }

    /// One whose transformer lies beside its other parts, or whose experts lie in subfolders, as in Wan's.
    bool addOriginalRelease(const std::string& folder, const std::multimap<std::string, std::string>& paths) {
        // Of a component's possible files, the one that is there.
        const auto fileOf = [&](const std::string& component) {
            const auto [first, end] = paths.equal_range(component);
            const auto found = std::find_if(
                first, end, [&](const auto& path) { return files_.contains(folder + path.second); });
            return found == end ? std::string() : folder + found->second;
        };
        const std::string tokenizer = folder + paths.find("tokenizer")->second + "/";
        if (fileOf("vae").empty() && !files_.contains(tokenizer + "tokenizer.json")) return false;
        if (files_.contains(fmt::format("{}{}/config.json", folder, highNoiseExpert.originalFolder))) {
            for (const ExpertNames& expert : {highNoiseExpert, lowNoiseExpert})
                addModel(fmt::format("{}{}/", folder, expert.originalFolder),
                         filter_.has(std::string(expert.denoiser)));
        } else {
            addModel(folder, filter_.has("transformer"));
        }
        for (const char* component : {"text_encoder", "vae"}) {
            if (filter_.has(component)) require(fileOf(component));
        }
        // Few releases have one, so it is missed only if it is asked for by name.
        if (filter_.has("image_encoder") && !add(fileOf("image_encoder")) && filter_.components)
            result_.complete = false;
        // Always added, and last so that it is downloaded first: without it, the snapshot would look like a
        // standalone transformer.
        if (!addTokenizer(tokenizer) && filter_.has("tokenizer")) result_.complete = false;
        return true;
    }

    void addModel(const std::string& folder, bool withWeights) {
        requireConfig(folder + "config.json");
        if (!withWeights) return;
        std::set<std::string> inside;
        for (const std::string& name : files_) {
            if (name.starts_with(folder) && name.find('/', folder.size()) == std::string::npos)
                inside.insert(name.substr(folder.size()));
        }
        // A cache may hold only another part of an original release, which would be mistaken for the model's
        // weights.
        for (const FamilySpec* family : familySpecs()) {
            for (const auto& [component, other] : family->originalPaths) inside.erase(other);
        }
        if (const auto weights = chooseWeightsFile(inside)) return addWeights(folder + *weights);
        result_.complete = false;
        result_.ambiguousFolder = folder;
    }

    void addWeights(const std::string& name) {
        require(name);
        if (!files_.contains(name) || !name.ends_with(".json") || name.find(".index.") == std::string::npos)
            return;
        addConfig(name);
        const std::string folder = folderOf(name);
        for (const auto& [tensor, shard] : readShardIndex(fetch_(name))) require(folder + shard);
    }

    /// Whether there is a vocabulary.
    bool addTokenizer(const std::string& folder) {
        const bool classic = files_.contains(folder + "merges.txt") && add(folder + "vocab.json");
        const bool found = add(folder + (classic ? "merges.txt" : "tokenizer.json")) ||
                           add(folder + "spiece.model") || add(folder + "tokenizer.model");
        for (const char* name : {"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"}) {
            if (found) add(folder + name);
        }
        return found;
    }

    const std::set<std::string>& files_;
    const DownloadFilter& filter_;
    const std::function<fs::path(const std::string&)>& fetch_;
    std::set<std::string> chosen_;
    Selection result_;
};

}  // namespace

Selection selectFiles(const std::set<std::string>& files, const std::string& path,
                      const DownloadFilter& filter,
                      const std::function<fs::path(const std::string&)>& fetch) {
    return Selector(files, filter, fetch).select(path);
}

}  // namespace reelsmith
