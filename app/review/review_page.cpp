#include "app/review/review_page.h"

namespace reelsmith {

ReviewPage::ReviewPage(Session* /*session*/, QWidget* parent) : QWidget(parent) {}

}  // namespace reelsmith
