#pragma once

#include <QWidget>

#include <functional>
#include <map>

#include "trainer/config/schema.h"

namespace reelsmith {

/// The editor widget for a type of setting. It reports whatever is typed: only the schema validates.
struct ValueEditor {
    /// `typed` is true for a keystroke, and false for a click or a paste, which is its own undo step.
    using EditHandler = std::function<void(const RawValue& entry, bool typed)>;

    /// `setting` must outlive the widget. `onEdited` is also called for what show() changes.
    static ValueEditor make(const Setting& setting, const EditHandler& onEdited);

    QWidget* widget = nullptr;
    QWidgetList controls;  ///< the focusable widgets, in tab order
    std::function<void(const RawValue&)> show;
};

/// The parsed value of `entry`, or nullopt if it is invalid.
std::optional<Value> valueOf(const Setting& setting, const RawValue& entry);

/// The items of a setting that is a list, even if one of them is faulty.
TextList listItemsOf(const Setting& setting, const RawValue& entry);

/// What is written for `setting`, or else its default.
RawValue entryOf(const Setting& setting, const std::map<std::string, RawValue>& entries);

/// Whether two entries mean the same, as 1e-4 and 0.0001 do.
bool isEquivalent(const Setting& setting, const RawValue& a, const RawValue& b);

/// On one line.
QString describe(const RawValue& entry);

}  // namespace reelsmith
