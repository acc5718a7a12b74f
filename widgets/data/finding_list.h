#pragma once

#include <QListView>

#include <vector>

namespace reelsmith {

/// Files, each with what is wrong with it. Ctrl+C copies the selected ones.
class FindingList : public QListView {
    Q_OBJECT
public:
    struct Row {
        QString file;
        QString reason;
    };
    static constexpr int reasonRole = Qt::UserRole;

    explicit FindingList(QWidget* parent = nullptr);

    void setRows(std::vector<Row> rows);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    class Model;
    Model* model_;
};

}  // namespace reelsmith
