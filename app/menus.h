#pragma once

class QMenuBar;

namespace reelsmith {

class Documents;
class PageStack;
class RunBar;
class Session;

void fillMenuBar(QMenuBar* bar, Session* session, Documents* documents, RunBar* runBar, PageStack* pages);

}  // namespace reelsmith
