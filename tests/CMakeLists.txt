find_package(Qt6 REQUIRED COMPONENTS Test)
set(CMAKE_AUTOMOC ON)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp fuzz/*.cpp)
list(FILTER support EXCLUDE REGEX "fuzz/main.cpp$")
add_library(quantloupe_test_support STATIC ${support})
target_link_libraries(quantloupe_test_support PUBLIC quantloupe_app Qt6::Test nlohmann_json::nlohmann_json
    Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
string(COMPARE NOTEQUAL "${QUANTLOUPE_SANITIZE}" "" is_sanitized)
target_compile_definitions(quantloupe_test_support
    PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" PROGRAM="$<TARGET_FILE:quantloupe>"
    IS_SANITIZED=${is_sanitized})
set(common_headers <QtWidgets> <QtTest> <filesystem> <random> <stop_token> <nlohmann/json.hpp>)
target_precompile_headers(quantloupe_test_support PRIVATE ${common_headers})

function(add_test_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE quantloupe_test_support)
    add_dependencies(${name} quantloupe)
endfunction()

file(GLOB bench CONFIGURE_DEPENDS bench/*.cpp)
add_test_program(quantloupe_bench ${bench})
target_precompile_headers(quantloupe_bench REUSE_FROM quantloupe_test_support)

if(QUANTLOUPE_FUZZ)
    target_compile_options(quantloupe_engine PRIVATE -fsanitize=fuzzer-no-link)
    add_test_program(quantloupe_fuzz fuzz/main.cpp)
    target_link_options(quantloupe_fuzz PRIVATE -fsanitize=fuzzer)
else()
    add_library(quantloupe_fuzz OBJECT fuzz/main.cpp) # so that it is compiled and linted everywhere
    target_link_libraries(quantloupe_fuzz PRIVATE quantloupe_test_support)
    target_precompile_headers(quantloupe_fuzz REUSE_FROM quantloupe_test_support)
endif()

file(GLOB tests CONFIGURE_DEPENDS tst_*.cpp)
foreach(source IN LISTS tests)
    cmake_path(GET source STEM name)
    add_test_program(${name} ${source})
    # Tests spend their time in the engine, and compile several times faster with little optimization.
    target_compile_options(${name} PRIVATE -Og)
    # That needs headers that are precompiled alike, which the first test makes for all.
    if(first_test)
        target_precompile_headers(${name} REUSE_FROM ${first_test})
    else()
        target_precompile_headers(${name} PRIVATE ${common_headers})
        set(first_test ${name})
    endif()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "QT_QPA_PLATFORM=offscreen;QTEST_FUNCTION_TIMEOUT=120000")
endforeach()
