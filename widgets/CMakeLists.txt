reelsmith_layer(widgets FOLDERS . USES config plan run media Qt6::Widgets
                PRIVATE ${qcustomplot} Qt6::PrintSupport)
reelsmith_moc(widgets)
reelsmith_precompile(widgets <QtWidgets> <fmt/format.h>)
file(GLOB icons ${PROJECT_SOURCE_DIR}/resources/icons/*.png)
qt_add_resources(widgets studio PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
                 FILES ${PROJECT_SOURCE_DIR}/resources/studio.qss ${icons})
