#pragma once

class QMenuBar;

namespace reelsmith {

class DocumentController;
class PageStack;
class RunBar;
class Session;

void fillMenuBar(QMenuBar* bar, Session* session, DocumentController* documents, RunBar* runBar,
                 PageStack* pages);

}  // namespace reelsmith
