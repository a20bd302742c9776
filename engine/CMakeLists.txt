file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(quantloupe_engine STATIC ${sources})
target_include_directories(quantloupe_engine PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(quantloupe_engine PRIVATE Qt6::Core TBB::tbb hwy::hwy nlohmann_json::nlohmann_json
    ${SIMDJSON_LIBRARY} ${DNNL_LIBRARY} gomp)
target_compile_definitions(quantloupe_engine
    PUBLIC QUANTLOUPE_VERSION="${PROJECT_VERSION}"
    # The kernels need four lanes and arrays of vectors: so the portable fallback is EMU128, not SCALAR, and the
    # scalable targets are off.
    PRIVATE HWY_BROKEN_EMU128=0 "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
target_precompile_headers(quantloupe_engine PRIVATE <algorithm> <filesystem> <functional> <map> <memory> <mutex>
    <optional> <set> <span> <stop_token> <unordered_map> <nlohmann/json.hpp>)
# A fused multiply-add that the compiler chose by itself would decode differently from target to target.
target_compile_options(quantloupe_engine PRIVATE -ffp-contract=off)
file(GLOB tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/pairing/* ${PROJECT_SOURCE_DIR}/resources/gguf/*
        ${PROJECT_SOURCE_DIR}/resources/planner/* ${PROJECT_SOURCE_DIR}/resources/forward/*
    ${PROJECT_SOURCE_DIR}/resources/tokenizer/*)
qt_add_resources(quantloupe_engine tables PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
    FILES ${tables})
