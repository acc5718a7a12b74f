#include "app/pages/review/preview_table.h"

#include <QObject>

#include <algorithm>
#include <set>

#include "app/shared/video_decoding.h"
#include "trainer/base/errors.h"
#include "trainer/run/previews.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {

struct PreviewTable::Column {
    explicit Column(fs::path where) : folder(std::move(where)), lastModified(previewLastModified(folder)) {
        try {
            for (const auto& [video, caption] : readPreviewIndex(folder)) {
                PromptKey prompt{caption};
                while (files.contains(prompt)) ++prompt.repeat;
                files[prompt] = video.string();
                order.push_back(prompt);
            }
        } catch (const std::exception& error) {
            errorString =
                QObject::tr("This step's list of videos cannot be read: %1").arg(toQt(error.what()));
        }
    }

    bool isCurrentFor(const fs::path& where) const {
        return errorString.isEmpty() && folder == where && lastModified == previewLastModified(where);
    }

    fs::path folder;
    fs::file_time_type lastModified;
    std::map<PromptKey, std::string> files;
    std::vector<PromptKey> order;
    QString errorString;
};

PreviewTable::PreviewTable(const RunFolder& run, const PreviewTable& before, const std::stop_token& stop)
    : steps_(run.sampleSteps()) {
    if (steps_.empty() && !fs::exists(run.root()))
        throw BadInput("{} is no longer there", run.root().string());
    if (steps_.empty()) run.expectRun();
    std::set<PromptKey> known;
    for (const int64_t step : steps_) {
        if (stop.stop_requested()) return;
        const auto old = before.columns_.find(step);
        const bool isCurrent = old != before.columns_.end() && old->second->isCurrentFor(run.sample(step));
        columns_[step] = isCurrent ? old->second : std::make_shared<Column>(run.sample(step));
        for (const PromptKey& prompt : columns_[step]->order) {
            if (known.insert(prompt).second) prompts_.push_back(prompt);
        }
    }
    if (columns_ == before.columns_) videoSize_ = before.videoSize_;
    for (auto column = columns_.rbegin(); column != columns_.rend() && videoSize_.isEmpty(); ++column) {
        for (const auto& [prompt, file] : column->second->files) {
            if (videoSize_.isEmpty() && !stop.stop_requested()) videoSize_ = probeVideoSize(file);
        }
    }
}

PreviewSource PreviewTable::at(const PromptKey& prompt, int64_t step) const {
    const auto found = columns_.find(step);
    if (found == columns_.end()) return {.missingReason = QObject::tr("This run has no previews")};
    const Column& column = *found->second;
    if (!column.errorString.isEmpty()) return {.missingReason = column.errorString};
    const auto file = column.files.find(prompt);
    if (file == column.files.end()) return {.missingReason = QObject::tr("This step lacks this preview")};
    return {file->second, column.lastModified};
}

int PreviewTable::columnOf(int64_t step) const {
    return static_cast<int>(
        std::min(std::ranges::lower_bound(steps_, step) - steps_.begin(), std::ssize(steps_) - 1));
}

int PreviewTable::rowOf(const PromptKey& prompt) const {
    const auto found = std::ranges::find(prompts_, prompt);
    return found == prompts_.end() ? 0 : static_cast<int>(found - prompts_.begin());
}

}  // namespace reelsmith
