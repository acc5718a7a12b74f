#include "app/data/data_page.h"

namespace reelsmith {

DataPage::DataPage(Session* /*session*/, QWidget* parent) : QWidget(parent) {}

}  // namespace reelsmith
