#include "app/launch/launch_page.h"

namespace reelsmith {

LaunchPage::LaunchPage(Session* /*session*/, QWidget* parent) : QWidget(parent) {}

}  // namespace reelsmith
