#pragma once

#include <QListWidget>

#include <vector>

namespace reelsmith {

/// A list of filters, each with its count, of which one is current.
class FacetList : public QListWidget {
    Q_OBJECT
public:
    struct Entry {
        QString title;
        std::optional<int> id;  ///< none for a heading
        int64_t count = 0;
        QString tip;
        bool isError = false;  ///< drawn as an error unless its count is 0
        double fraction = 0;   ///< the length of a bar below it, from 0 to 1
    };

    explicit FacetList(QWidget* parent = nullptr);

    /// Keeps the current entry if it is among them, or else selects the first. Emits nothing.
    void setEntries(const std::vector<Entry>& entries);
    int currentId() const;
    void setCurrentId(int id);
    int64_t countOf(int id) const;

private:
    QListWidgetItem* itemOf(int id) const;
};

}  // namespace reelsmith
