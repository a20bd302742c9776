file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(quantloupe_app STATIC ${sources})
set_target_properties(quantloupe_app PROPERTIES AUTOMOC ON)
target_link_libraries(quantloupe_app PUBLIC quantloupe_widgets)
target_compile_definitions(quantloupe_app PRIVATE QUANTLOUPE_APP_ID="${app_id}")
target_precompile_headers(quantloupe_app PRIVATE <QtWidgets> <filesystem> <functional> <stop_token>)

file(GLOB_RECURSE demo_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/demo/*)
qt_add_resources(quantloupe_app demo PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources OPTIONS --no-compress
    FILES ${demo_files})
file(GLOB_RECURSE manual_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/docs/*.png)
qt_add_resources(quantloupe_app manual PREFIX /manual BASE ${PROJECT_SOURCE_DIR} BIG_RESOURCES
    FILES ${PROJECT_SOURCE_DIR}/README.md ${manual_files})

add_executable(quantloupe main.cpp)
set_target_properties(quantloupe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(quantloupe PRIVATE quantloupe_app)
# Models of many tensors are a third faster with it. The sanitizers bring an allocator of their own.
find_library(JEMALLOC jemalloc)
if(JEMALLOC AND NOT QUANTLOUPE_SANITIZE)
    target_link_libraries(quantloupe_app PUBLIC -Wl,--push-state,--no-as-needed ${JEMALLOC} -Wl,--pop-state)
endif()
