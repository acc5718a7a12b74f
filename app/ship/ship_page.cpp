#include "app/ship/ship_page.h"

namespace reelsmith {

ShipPage::ShipPage(Session* /*session*/, QWidget* parent) : QWidget(parent) {}

}  // namespace reelsmith
