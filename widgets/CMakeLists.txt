reelsmith_layer(widgets FOLDER . USES config run media Qt6::Widgets PRIVATE ${qcustomplot} Qt6::PrintSupport)
set_target_properties(widgets PROPERTIES AUTOMOC ON)
reelsmith_precompile(widgets <QtWidgets> <fmt/format.h>)
qt_add_resources(widgets studio PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
                 FILES ${PROJECT_SOURCE_DIR}/resources/studio.qss
                       ${PROJECT_SOURCE_DIR}/resources/icons/chevron.png
                       ${PROJECT_SOURCE_DIR}/resources/icons/tick.png)
