#include "app/pages/data/data_request.h"

#include <malloc.h>

#include "trainer/dataset/undecodable.h"
#include "widgets/common/problem_text.h"
#include "widgets/common/qt_text.h"
#include "widgets/form/value_editor.h"

namespace reelsmith {
namespace {

bool decidesData(std::string_view key) {
    return key.starts_with("data.") || key == "cache.clips" || key == "cache.mode" ||
           key == "cache.variants" || key == "train.text";
}

bool decidesRequirements(const RecipeInfo& info, std::string_view key) {
    return std::ranges::any_of(info.requirementKeys, [&](const std::string& listed) {
        return listed.ends_with('.') ? key.starts_with(listed) : key == listed;
    });
}

/// An invalid value gives the default, so that a typo in a model's setting does not hide the clips.
Value valueInDraft(const ConfigDraft& draft, const Setting& setting) {
    if (setting.isPath()) return draft.resolvedPath(setting.key);
    const auto& entries = draft.parsed().entries;
    const std::optional<Value> written = valueOf(setting, entryOf(setting, entries));
    return written ? *written : setting.parse(setting.defaultValue.value_or(RawValue()));
}

}  // namespace

QString OpenDataset::nameOf(std::string_view file) const {
    return toQt(file.starts_with(root) ? file.substr(root.size()) : file);
}

DataRequest::DataRequest(const ConfigDraft& draft) {
    const ParsedConfig& parsed = draft.parsed();
    if (parsed.schema == nullptr) {
        if (!parsed.problems.empty()) errorString_ = keyAndMessage(parsed.problems.front()).toStdString();
        return;
    }
    isForPrompts_ = !parsed.schema->info.takesClips();
    path_ = draft.resolvedPath("data.path");
    if (path_.empty()) return;
    for (const Problem& problem : parsed.problems) {
        // With a config they are only about files, like those of the path, and the scan will say more.
        if (!parsed.config && decidesData(problem.key) && problem.key != "data.path" && errorString_.empty())
            errorString_ = keyAndMessage(problem).toStdString();
    }
    if (!errorString_.empty()) return;

    key_ = parsed.schema->recipe;
    Config::Fields fields;
    for (const Setting& setting : parsed.schema->settings) {
        const bool isData =
            decidesData(setting.key) && (!isForPrompts_ || setting.isPath() || setting.key == "train.text" ||
                                         setting.key == "data.encoding");
        if (!isData && !decidesRequirements(parsed.schema->info, setting.key)) continue;
        Value value = valueInDraft(draft, setting);
        if (setting.key != "data.workers" && setting.key != "data.max_broken")
            key_ += '\n' + formatValue(value);
        fields[setting.key] = {std::move(value)};
    }
    config_.emplace(*parsed.schema, "", std::move(fields));
}

OpenDataset DataRequest::open(const ScanProgressCallback& progress) const {
    if (!config_) throw BadInput("{}", errorString_);
    const RecipeInfo& info = config_->info();
    OpenDataset dataset{.path = path_,
                        .root = config_->text("data.root"),
                        .usesCaptions = info.data == DataKind::CaptionedClips,
                        .trigger = TriggerWord::from(*config_)};
    try {
        const DataRequirements requirements = info.requirements(*config_);
        dataset.captionTokens = requirements.captionTokens;
        dataset.overview = inspectDataset(*config_, requirements.clips, progress);
        if (info.data == DataKind::ClipsWithControls) {
            dataset.crop.emplace(*config_);
            dataset.drawsFaces = config_->flag("data.draw_faces");
        }
    } catch (const EncodingError&) {
        throw;
    } catch (const ConfigError& error) {
        throw BadInput("{}", keyAndMessage(error.problems().front()).toStdString());
    }
    const ClipDataset& clips = dataset.overview.captionStore->clips();
    if (hasScheme(path_) && clips.size() > 0) dataset.root = fs::path(clips.scanned(0).path).parent_path();
    std::error_code absent;
    if (dataset.root.empty())
        dataset.root = fs::is_directory(path_, absent) ? fs::path(path_) : fs::path(path_).parent_path();
    if (!dataset.root.ends_with('/')) dataset.root += '/';
    ::malloc_trim(0);  // the scan's threads leave tens of megabytes behind
    return dataset;
}

OpenPrompts DataRequest::openPrompts() const {
    if (!config_) throw BadInput("{}", errorString_);
    OpenPrompts prompts{.path = path_};
    Log log([&](Log::Level, const std::string& line) { prompts.warnings << toQt(line) + '.'; });
    try {
        prompts.set =
            std::make_shared<const PromptDataset>(*config_, log, config_->text("train.text") == "checked");
    } catch (const EncodingError&) {
        throw;
    } catch (const ConfigError& error) {
        throw BadInput("{}", keyAndMessage(error.problems().front()).toStdString());
    }
    return prompts;
}

}  // namespace reelsmith
