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

/// The user's own files for a try: a field for each path among the recipe's `sample` settings, and the
/// size of the canvas if it outpaints.
class TryInputs : public QWidget {
    Q_OBJECT
public:
    using Settings = std::map<std::string, std::string>;

    /// `canvas` is shown while the recipe has one.
    explicit TryInputs(CanvasView* canvas);

    /// Hides itself for a recipe without such settings. Relative paths start from `base`.
    void updateControls(const std::optional<Config>& config, const fs::path& base);
    Settings settings() const;
    void restore(const Settings& earlier);

private:
    void addPath(const Setting& setting, const std::string& value);
    QWidget* makeCanvasRow();
    std::string pathIn(const QLineEdit* field) const;
    /// Takes the canvas from `earlier`, or else makes one half as large again as the clip.
    void showSource(const Settings& earlier = {});
    void growTo(QSizeF proportions);

    CanvasView* canvas_;
    QSpinBox* width_;
    QSpinBox* height_;
    QWidget* canvasRow_;
    QWidget* pathRows_ = nullptr;
    QGridLayout* grid_ = nullptr;
    std::map<std::string, QLineEdit*> paths_;
    fs::path base_;
    std::optional<std::string> shown_;  ///< the path whose clip the canvas has
    AsyncTask reader_;
};

}  // namespace reelsmith
