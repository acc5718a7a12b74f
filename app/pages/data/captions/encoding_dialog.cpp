#include "app/pages/data/captions/encoding_dialog.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QScreen>

#include "app/core/async/async_task.h"
#include "trainer/base/text/encoding.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"
#include "widgets/data/finding_list.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

/// Each starts with its name in iconv.
QStringList usualEncodings() {
    const auto tr = [](const char* text) { return EncodingDialog::tr(text); };
    return {tr("windows-1252 (Western European)"),
            tr("windows-1250 (Central European)"),
            tr("windows-1251 (Cyrillic)"),
            tr("windows-1253 (Greek)"),
            tr("windows-1254 (Turkish)"),
            tr("windows-1255 (Hebrew)"),
            tr("windows-1256 (Arabic)"),
            tr("windows-1257 (Baltic)"),
            tr("windows-1258 (Vietnamese)"),
            tr("windows-874 (Thai)"),
            tr("gb18030 (Simplified Chinese)"),
            tr("big5 (Traditional Chinese)"),
            tr("cp932 (Japanese)"),
            tr("cp949 (Korean)"),
            tr("macintosh (Mac OS Roman)"),
            tr("utf-16le (without a byte-order mark)")};
}

/// The deepest folder that has all the files, with its last slash.
std::string_view commonFolder(const std::vector<std::string>& files) {
    std::string_view common = files.front();
    for (const std::string& file : files) common = {common.begin(), std::ranges::mismatch(common, file).in1};
    return common.substr(0, common.rfind('/') + 1);
}

}  // namespace

EncodingDialog::EncodingDialog(std::vector<std::string> files, QWidget* parent)
    : QDialog(parent),
      files_(std::move(files)),
      task_(new AsyncTask(this)),
      encodings_(new QComboBox),
      list_(new FindingList),
      state_(theme::wrappedLabel({}, "muted")),
      read_(theme::button("readInEncoding", tr("Set data.encoding"))),
      convert_(theme::button("convertFiles", QString(), "primary")) {
    setWindowTitle(tr("Convert to UTF-8"));
    resize(QSize(760, 540).boundedTo(screen()->availableSize()));
    encodings_->setObjectName("encoding");
    encodings_->setEditable(true);
    encodings_->setInsertPolicy(QComboBox::NoInsert);
    encodings_->addItems(usualEncodings());
    list_->setAccessibleName(tr("Each file, as it would read"));
    state_->setObjectName("conversionState");
    read_->setToolTip(tr("Leave the files as they are, and read them in this encoding"));
    QLabel* prompt = theme::label(tr("They were saved in"));
    prompt->setBuddy(encodings_);
    QPushButton* cancel = theme::button("cancelConversion", tr("Cancel"));
    // Enter in the box of encodings must not rewrite files that nobody has looked at.
    for (QPushButton* button : {cancel, read_, convert_}) button->setAutoDefault(false);

    auto* choice = new QHBoxLayout;
    choice->addWidget(prompt);
    choice->addWidget(encodings_, 1);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(state_, 1);
    for (QPushButton* button : {cancel, read_, convert_}) buttons->addWidget(button);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(16, 16, 16, 16);
    layout->setSpacing(theme::gap);
    layout->addWidget(theme::label(tr("Which encoding reads right?"), "title"));
    layout->addWidget(theme::wrappedLabel(
        tr("A file does not say what it was saved in. Choose an encoding, or type its name, until the text "
           "below is right. To convert only some files, select them."),
        "muted"));
    layout->addLayout(choice);
    layout->addWidget(list_, 1);
    layout->addLayout(buttons);

    connect(encodings_, &QComboBox::currentTextChanged, this, &EncodingDialog::preview);
    connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &EncodingDialog::showButtons);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(read_, &QPushButton::clicked, this, [this] {
        Q_EMIT encodingChosen(encoding());
        accept();
    });
    connect(convert_, &QPushButton::clicked, this, [this] {
        Q_EMIT conversionRequested(chosenPatches());
        accept();
    });
    preview();
}

std::string EncodingDialog::encoding() const {
    return encodings_->currentText().section('(', 0, 0).trimmed().toStdString();
}

std::vector<FilePatch> EncodingDialog::chosenPatches() const {
    const QItemSelectionModel& selection = *list_->selectionModel();
    std::vector<FilePatch> patches;
    for (int row = 0; const Conversion& conversion : conversions_) {
        if (conversion.patch && (!selection.hasSelection() || selection.isRowSelected(row)))
            patches.push_back(*conversion.patch);
        ++row;
    }
    return patches;
}

void EncodingDialog::preview() {
    conversions_.clear();
    showButtons();
    task_->run(
        [files = files_, name = encoding()](const std::stop_token& stop) {
            if (name.empty()) throw BadInput("Choose an encoding");
            expectEncoding(name);
            std::vector<Conversion> conversions;
            for (const std::string& file : files) {
                if (!stop.stop_requested()) conversions.push_back(planConversion(file, name));
            }
            return conversions;
        },
        [this](std::vector<Conversion> conversions) { showConversions(std::move(conversions)); },
        [this](const QString& reason) {
            list_->setRows({});
            state_->setText(reason);
        });
}

void EncodingDialog::showConversions(std::vector<Conversion> conversions) {
    conversions_ = std::move(conversions);
    const size_t common = commonFolder(files_).size();
    std::vector<FindingList::Row> rows;
    rows.reserve(conversions_.size());
    for (const auto& [file, patch, text] : conversions_)
        rows.push_back(
            {toQt(file.substr(common)), patch ? toQt(text) : tr("Cannot be converted: %1").arg(toQt(text))});
    list_->setRows(std::move(rows));
    const auto failed =
        std::ranges::count_if(conversions_, [](const Conversion& each) { return !each.patch; });
    state_->setText(failed > 0
                        ? tr("%1 cannot be read in this encoding.").arg(toQt(pluralize(failed, "file")))
                        : tr("Undo restores the old bytes."));
    showButtons();
}

void EncodingDialog::showButtons() {
    const auto count = std::ssize(chosenPatches());
    convert_->setText(tr("Convert %1").arg(toQt(pluralize(count, "file"))));
    convert_->setEnabled(count > 0);
    read_->setEnabled(count == std::ssize(files_));
}

}  // namespace reelsmith
