#include "app/start/start_page.h"

namespace reelsmith {

StartPage::StartPage(Session* /*session*/, QWidget* parent) : QWidget(parent) {}

}  // namespace reelsmith
