#pragma once

#include <QDialog>

#include "trainer/dataset/captions/conversion.h"

class QComboBox;
class QLabel;
class QPushButton;

namespace reelsmith {

class AsyncTask;
class FindingList;

/// Shows how lists and captions that are not UTF-8 read in an encoding that the user chooses, and offers to
/// convert them or to read them so. It writes nothing itself.
class EncodingDialog : public QDialog {
    Q_OBJECT
public:
    explicit EncodingDialog(std::vector<std::string> files, QWidget* parent = nullptr);

Q_SIGNALS:
    void conversionRequested(const std::vector<reelsmith::FilePatch>& patches);
    /// For data.encoding.
    void encodingChosen(const std::string& encoding);

private:
    std::string encoding() const;
    /// Those of the selected files, or of all if none is selected.
    std::vector<FilePatch> chosenPatches() const;
    void preview();
    void showConversions(std::vector<Conversion> conversions);
    void showButtons();

    std::vector<std::string> files_;
    std::vector<Conversion> conversions_;  // empty until they are those of encoding()
    AsyncTask* task_;
    QComboBox* encodings_;
    FindingList* list_;
    QLabel* state_;
    QPushButton* read_;
    QPushButton* convert_;
};

}  // namespace reelsmith
