#pragma once

#include <QListWidget>

#include <vector>

namespace reelsmith {

/// Ways to narrow a collection, each with its count, of which one is chosen.
class FacetList : public QListWidget {
    Q_OBJECT
public:
    struct Entry {
        QString title;
        std::optional<int> id;  ///< none for a heading
        int64_t count = 0;
        QString tip;
        bool isFault = false;  ///< unless its count is 0
        double share = 0;      ///< of a bar below it
    };

    explicit FacetList(QWidget* parent = nullptr);

    /// The chosen one stays if it is among them, or else it is the first. Emits nothing.
    void setEntries(const std::vector<Entry>& entries);
    int chosen() const;
    void choose(int id);
    int64_t countOf(int id) const;

private:
    QListWidgetItem* itemOf(int id) const;
};

}  // namespace reelsmith
