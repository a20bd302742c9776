file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(quantloupe_widgets STATIC ${sources})
set_target_properties(quantloupe_widgets PROPERTIES AUTOMOC ON)
target_link_libraries(quantloupe_widgets
    PUBLIC quantloupe_engine Qt6::Widgets
    PRIVATE Qt6::Svg Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
target_precompile_headers(quantloupe_widgets PRIVATE <QtWidgets> <filesystem> <functional> <stop_token>)
qt_add_resources(quantloupe_widgets looks PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
    FILES ${PROJECT_SOURCE_DIR}/resources/colors.json ${PROJECT_SOURCE_DIR}/resources/icons/quantloupe.svg)
