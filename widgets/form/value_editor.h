#pragma once

#include <QWidget>

#include <functional>
#include <map>

#include "trainer/config/schema.h"

namespace reelsmith {

/// The control that suits a type of setting. It passes on whatever is typed: the schema alone judges values.
struct ValueEditor {
    /// `typed` for a keystroke, as against a click or a paste that is an edit of its own.
    using Report = std::function<void(const RawValue& entry, bool typed)>;

    /// `setting` must outlive the widget. `report` is also called for what show() changes.
    static ValueEditor make(const Setting& setting, const Report& report);

    QWidget* widget = nullptr;
    QWidgetList controls;  ///< those that take the focus, in order
    std::function<void(const RawValue&)> show;
};

/// What `entry` means, or nothing if it is faulty.
std::optional<Value> valueOf(const Setting& setting, const RawValue& entry);

/// What is written for `setting`, or else its default.
RawValue entryOf(const Setting& setting, const std::map<std::string, RawValue>& entries);

/// Whether two entries mean the same, as 1e-4 and 0.0001 do.
bool isEquivalent(const Setting& setting, const RawValue& a, const RawValue& b);

/// On one line.
QString describe(const RawValue& entry);

}  // namespace reelsmith
