#include "app/compare/compare_page.h"

namespace reelsmith {

ComparePage::ComparePage(Session* /*session*/, QWidget* parent) : QWidget(parent) {}

}  // namespace reelsmith
