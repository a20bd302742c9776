# One set of install() rules for `cmake --install`, the .deb and the archive. Only the archive has the component `runtime`.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(documents ${CMAKE_INSTALL_DATADIR}/doc/quantloupe)
set(made ${CMAKE_CURRENT_BINARY_DIR})

add_executable(describe_usage describe_usage.cpp)
target_link_libraries(describe_usage PRIVATE quantloupe_app)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
set(QUANTLOUPE_MAINTAINER "Quantloupe developers <maintainers@quantloupe.example>" CACHE STRING "For the .deb")
configure_file(packaging/changelog.in changelog)
add_custom_command(OUTPUT quantloupe.1.gz changelog.gz quantloupe.bash _quantloupe quantloupe.fish
    COMMAND describe_usage ${made}
    COMMAND gzip -9nfk quantloupe.1 changelog
    DEPENDS describe_usage ${made}/changelog)
add_custom_target(quantloupe_documents ALL DEPENDS quantloupe.1.gz)

# An RPATH, unlike a RUNPATH, also serves what Qt and its plugins need.
set_target_properties(quantloupe PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/quantloupe")
set_property(TARGET quantloupe APPEND PROPERTY LINK_OPTIONS -Wl,--disable-new-dtags)
install(TARGETS quantloupe)
# The compiler's runtime is newer than Debian 12's, so every package carries it.
foreach(name IN ITEMS libstdc++.so.6 libgcc_s.so.1 libgomp.so.1)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
        OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    file(REAL_PATH ${library} library)
    install(FILES ${library} DESTINATION lib/quantloupe RENAME ${name})
endforeach()
if(CMAKE_STRIP)
    install(CODE [[file(GLOB libraries "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/quantloupe/lib*.so.?")]])
    install(CODE "execute_process(COMMAND [[${CMAKE_STRIP}]] --strip-unneeded \${libraries} COMMAND_ERROR_IS_FATAL ANY)")
endif()
install(FILES desktop/${app_id}.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
install(FILES desktop/${app_id}.metainfo.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/metainfo)
install(FILES desktop/${app_id}.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages)
install(FILES ../resources/icons/quantloupe.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps
    RENAME ${app_id}.svg)
install(FILES ${made}/quantloupe.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/quantloupe.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME quantloupe)
install(FILES ${made}/_quantloupe DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES ${made}/quantloupe.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(PROGRAMS cluster/compare.sbatch DESTINATION ${CMAKE_INSTALL_DATADIR}/quantloupe)
install(FILES ../README.md ../CHANGELOG.md packaging/copyright ${made}/changelog.gz DESTINATION ${documents})
install(DIRECTORY ../docs DESTINATION ${documents})

set(runtime COMPONENT runtime EXCLUDE_FROM_ALL)
install(FILES packaging/qt.conf DESTINATION ${CMAKE_INSTALL_BINDIR} ${runtime})
install(FILES packaging/fonts.conf DESTINATION lib/quantloupe/fonts ${runtime})
install(FILES ../LICENSE DESTINATION ${documents} ${runtime})
install(CODE "set(program [[$<TARGET_FILE:quantloupe>]])
    set(qt_plugins [[${QT6_INSTALL_PREFIX}/${QT6_INSTALL_PLUGINS}]])
    set(documents [[${documents}]])" ${runtime})
install(SCRIPT packaging/bundle_runtime.cmake ${runtime})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/packaging/choose_components.cmake)
set(CPACK_PACKAGE_NAME quantloupe)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME quantloupe-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT ${QUANTLOUPE_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "desktop inspector for quantized model weights")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Quantloupe compares a quantized model with its original, from the whole model
down to the single weight, and says what is wrong with a file and why. It reads
GGUF, GPTQ, AWQ, compressed-tensors and more, and runs no code from a model.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Plugins and fonts are found at run time, so that no scan sees them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-dejavu-core")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS qt6-wayland)
include(CPack)
