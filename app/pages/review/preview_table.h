#pragma once

#include <QSize>
#include <QString>

#include <map>
#include <memory>
#include <stop_token>

#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Names a row of previews in any step of any run.
struct PromptKey {
    std::string text;
    int repeat = 0;  ///< how often the same text came before in its step

    /// Matches no row, not even that of the empty prompt.
    static PromptKey none() { return {.repeat = -1}; }

    auto operator<=>(const PromptKey&) const = default;
};

/// One preview: a file and its modification time, or the reason that it is missing.
struct PreviewSource {
    std::string file;
    fs::file_time_type lastModified;
    QString missingReason;
};

/// Which previews a run has, from the index of each step. Prompts may differ from step to step.
class PreviewTable {
public:
    PreviewTable() = default;
    /// Reads only the indexes that have changed since `before`. Slow. Throws BadInput if there is no run.
    PreviewTable(const RunFolder& run, const PreviewTable& before, const std::stop_token& stop);

    /// Ascending.
    const std::vector<int64_t>& steps() const { return steps_; }
    /// In the order of their first appearance.
    const std::vector<PromptKey>& prompts() const { return prompts_; }
    /// The size of one of the newest videos.
    QSize videoSize() const { return videoSize_; }

    PreviewSource at(const PromptKey& prompt, int64_t step) const;
    /// The index in steps() of `step`, or of the next later one, or else of the last.
    int columnOf(int64_t step) const;
    /// The index in prompts(), or 0.
    int rowOf(const PromptKey& prompt) const;

private:
    struct Column;

    std::map<int64_t, std::shared_ptr<const Column>> columns_;
    std::vector<int64_t> steps_;
    std::vector<PromptKey> prompts_;
    QSize videoSize_;
};

}  // namespace reelsmith
