# Installs the libraries, Qt plugins and font that the archive carries, with the licence of each. Needs dpkg.
cmake_policy(VERSION 4.4)
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
set(plugins platforms/libqxcb.so platforms/libqoffscreen.so imageformats/libqsvg.so iconengines/libqsvgicon.so
    platforminputcontexts/libcomposeplatforminputcontextplugin.so)
foreach(plugin IN LISTS plugins)
    get_filename_component(kind ${plugin} DIRECTORY)
    file(COPY "${qt_plugins}/${plugin}" DESTINATION "${prefix}/lib/quantloupe/plugins/${kind}")
endforeach()
list(TRANSFORM plugins PREPEND "${qt_plugins}/")

# The C library must be the system's, and the compiler's runtime comes with the program.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" MODULES ${plugins} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|gomp|stdc\\+\\+)\\.so")
file(COPY ${libraries} DESTINATION "${prefix}/lib/quantloupe" FOLLOW_SYMLINK_CHAIN)

set(fonts /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf /usr/share/fonts/truetype/dejavu/DejaVuSans-Bold.ttf)
file(COPY ${fonts} DESTINATION "${prefix}/lib/quantloupe/fonts")

# dpkg may know a file under /lib or under /usr/lib, so it is asked for the end of the path.
set(shipped ${libraries} ${plugins} ${fonts})
list(TRANSFORM shipped REPLACE "^(/usr)?/" "*/")
execute_process(COMMAND dpkg-query --search ${shipped} OUTPUT_VARIABLE owners COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ":[^\n]*\n" ";" packages "${owners}")
list(REMOVE_DUPLICATES packages)
set(licences "${prefix}/${documents}/licences")
file(COPY /usr/share/common-licenses DESTINATION "${licences}")
foreach(package IN ITEMS ${packages})
    file(COPY_FILE /usr/share/doc/${package}/copyright "${licences}/${package}.txt")
endforeach()
execute_process(COMMAND dpkg-query --show
    "--showformat=\${Package}: built from Debian's source package \${source:Package} \${source:Version}\n" ${packages}
    OUTPUT_FILE "${licences}/SOURCES.txt" COMMAND_ERROR_IS_FATAL ANY)
