#pragma once

#include <QWidget>

#include <map>

#include "app/core/async/async_task.h"
#include "trainer/config/config.h"

class QGridLayout;
class QLineEdit;
class QSpinBox;

namespace reelsmith {

class CanvasView;

/// A field for each file among the recipe's SamplingInputs and each picture that the model takes, and the
/// canvas size if there is a canvas.
class TryInputs : public QWidget {
    Q_OBJECT
public:
    using Settings = std::map<std::string, std::string>;

    /// `canvas` is shown while the recipe has one.
    explicit TryInputs(CanvasView* canvas);

    /// Hides itself for a recipe without such settings. Relative paths start from `base`.
    void updateControls(const std::optional<Config>& config, const fs::path& base);
    /// Adds a field for each of those settings of `config` that has none yet.
    void addPictures(const Config& config, const TextList& keys);
    Settings settings() const;
    void restore(const Settings& previous);

private:
    QLineEdit* addPath(const std::string& key, const QString& label, const QString& help,
                       const std::string& value);
    QWidget* createCanvasRow();
    std::string pathIn(const QLineEdit* field) const;
    /// Takes the canvas from `previous`, or else makes one half as large again as the clip.
    void showSource(const Settings& previous = {});
    void growTo(QSizeF proportions);

    CanvasView* canvas_;
    QSpinBox* width_;
    QSpinBox* height_;
    QWidget* canvasRow_;
    QWidget* pathRows_ = nullptr;
    QGridLayout* grid_ = nullptr;
    std::map<std::string, QLineEdit*> paths_;
    std::optional<CanvasKeys> canvasKeys_;
    fs::path base_;
    std::optional<std::string> shownPath_;  ///< the path whose clip the canvas has
    AsyncTask readTask_;
};

}  // namespace reelsmith
