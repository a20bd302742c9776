# Fails the build if an #include runs against the order of the folders, or reaches a library from the wrong place.
# usage: cmake -DROOT=SOURCE_DIR -P check_layers.cmake
cmake_minimum_required(VERSION 4.4)

# Each may use itself and those before it. A file belongs to the longest that it starts with.
set(layers
    engine/core/ engine/containers/ engine/matrix/ engine/formats/ engine/overrides/ engine/pairing/ engine/report/
        engine/tokenizer/ engine/forward/ engine/audit/ engine/analysis/ engine/findings/ engine/run/ engine/planner/ engine/figures/
    widgets/qt_text widgets/freed_in_background widgets/plots/ widgets/models/ widgets/parts/ widgets/views/
    app/ app/window/ app/cli/ app/main)

# What matches the first pattern may be included only by files that match the second.
set(libraries
    "^<(oneapi|tbb)/" "^engine/core/threads\\.cpp$"
        "^<dnnl" "^engine/forward/product\\.cpp$"
    "^<simdjson" "^engine/tokenizer/json_file\\.cpp$"
    "^<hwy/" "^engine/.*(\\.cpp|-inl\\.h)$"
    "^<Q" "^(engine/.*\\.cpp|widgets/.*|app/.*)$"
    "^<qcustomplot" "^widgets/plots/"
    "^<(sys/.*|fcntl|unistd|signal|windows)\\.h>" "^engine/core/system\\.cpp$")

function(rank_of path result)
    set(found -1)
    foreach(layer IN LISTS layers)
        if(path MATCHES "^${layer}")
            list(FIND layers ${layer} found)
        endif()
    endforeach()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/engine/* ${ROOT}/widgets/* ${ROOT}/app/*)
list(FILTER sources INCLUDE REGEX "\\.(h|cpp)$")
foreach(source IN LISTS sources)
    rank_of(${source} own)
    if(own EQUAL -1)
        message(SEND_ERROR "${source} is in no layer of ${CMAKE_CURRENT_LIST_FILE}")
    endif()
    file(STRINGS ${ROOT}/${source} includes REGEX "^#include ")
    list(TRANSFORM includes REPLACE "^#include ([^ ]+).*" "\\1")
    foreach(include IN LISTS includes)
        if(include MATCHES "^\"(.*)\"")
            rank_of(${CMAKE_MATCH_1} used)
            if(used GREATER own OR used EQUAL -1)
                message(SEND_ERROR "${source} may not include ${include}: dependencies run one way")
            endif()
        endif()
    endforeach()
    set(rules ${libraries})
    while(rules)
        list(POP_FRONT rules library users)
        set(reached ${includes})
        list(FILTER reached INCLUDE REGEX "${library}")
        if(reached AND NOT source MATCHES "${users}")
            message(SEND_ERROR "${source} may not include ${reached}")
        endif()
    endwhile()
endforeach()
