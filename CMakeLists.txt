cmake_minimum_required(VERSION 4.4)
project(Quantloupe VERSION 0.1.0 DESCRIPTION "A desktop inspector for quantized model weights" LANGUAGES CXX)

# Clang is for the fuzzers, and takes GCC's standard library.
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16) AND
   NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
    message(FATAL_ERROR "Quantloupe needs GCC 16 or Clang 22, not ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # there are none, and the scan would read every source twice
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

set(app_id org.quantloupe.Quantloupe)

option(QUANTLOUPE_TESTS "Build the tests and benchmarks" OFF)
option(QUANTLOUPE_FUZZ "With the tests, build the fuzzers. Needs clang." OFF)
set(QUANTLOUPE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

find_package(Qt6 6.4 REQUIRED COMPONENTS Core Widgets PrintSupport Svg)
find_package(QCustomPlotQt6 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
# Debian's CMake package for oneDNN also asks for OpenCL's headers, which only its GPU code needs.
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_library(SIMDJSON_LIBRARY simdjson REQUIRED)

# Designated initializers leave members out on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
# Qt's `emit` macro breaks oneTBB's headers.
add_compile_definitions(QT_NO_EMIT)
if(QUANTLOUPE_SANITIZE)
    add_compile_options(-fsanitize=${QUANTLOUPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1 -O1)
    add_link_options(-fsanitize=${QUANTLOUPE_SANITIZE})
endif()

add_subdirectory(engine)
add_subdirectory(widgets)
add_subdirectory(app)
add_subdirectory(installer)

file(GLOB_RECURSE layered CONFIGURE_DEPENDS engine/* widgets/* app/*)
add_custom_command(OUTPUT layers.checked
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/installer/check_layers.cmake
    COMMAND ${CMAKE_COMMAND} -E touch layers.checked
    DEPENDS installer/check_layers.cmake ${layered} COMMENT "Checking that dependencies run one way")
add_custom_target(quantloupe_layers DEPENDS layers.checked)
add_dependencies(quantloupe quantloupe_layers)

if(QUANTLOUPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
